"""One reader per source format, loaded by the `format` in a dataset's file."""
