"""From downloads and users' files to a dataset."""
