"""Users' data files: one module for each kind, reading and writing."""
