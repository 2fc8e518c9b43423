"""Pictures and animations, row by row from the top left."""
