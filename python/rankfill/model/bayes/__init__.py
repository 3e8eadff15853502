"""The model that `complete` fits. docs/model.md gives its equations."""
