"""From the forms that users hold their data in, and back."""
