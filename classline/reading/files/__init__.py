"""From a file as people save it to its cells."""
