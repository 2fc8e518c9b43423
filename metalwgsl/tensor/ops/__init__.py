"""The public array functions, one family to a package."""
