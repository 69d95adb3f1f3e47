"""Stage records, and their publication to MLflow."""
