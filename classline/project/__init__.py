"""What every folder shares: how files are written, and how progress and mistakes are told."""
