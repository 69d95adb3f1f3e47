"""The `classline` command: one module per subcommand."""
