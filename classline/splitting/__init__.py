"""Which rows train, validate and test, and which must stay together."""
