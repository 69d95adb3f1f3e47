"""Running pure functions here, on this machine's other cores, or on a Ray cluster."""
