"""A dataset as the stages share it: inputs, row keys, labels and examples."""
