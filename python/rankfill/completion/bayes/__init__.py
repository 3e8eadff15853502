"""`complete`: variational empirical Bayes. docs/model.md derives it."""
