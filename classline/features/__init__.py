"""From a dataset's inputs to the numbers that a model learns from."""
