"""One generator for every elementwise operation, copy, conversion and fill."""
