"""Live calls: the function runs on the real state, while its operations queue."""
