"""The public `Texture`, and arrays that stand in for one in a call."""
