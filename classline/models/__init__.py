"""One file per model, loaded by its name, and the classifier that is saved."""
