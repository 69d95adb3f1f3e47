"""Fitting a model in folds, and choosing its decision rule on held-out rows."""
