"""Results as files for people and for diffs."""
