"""Metrics, their uncertainty, and what they say about a model."""
