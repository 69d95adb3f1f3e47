"""Classline against the usual alternatives, side by side on one machine."""
