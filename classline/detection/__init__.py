"""What `classline add` works out about a user's data."""
