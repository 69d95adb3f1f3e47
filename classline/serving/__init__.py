"""A model at work: files of predictions, the MLflow model and the export."""
