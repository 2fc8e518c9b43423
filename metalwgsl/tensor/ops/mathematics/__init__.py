"""Functions of numbers and of sampled curves, composed of other operations."""
