"""Finding, counting and sets."""
