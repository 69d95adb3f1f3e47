"""The project's own files: their paths, snapshots, settings, lock file and upgrades."""
