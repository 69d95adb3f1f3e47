"""What a model keeps of its training data, and what that shows of new data."""
