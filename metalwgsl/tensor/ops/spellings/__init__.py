"""Other names for what the package has."""
