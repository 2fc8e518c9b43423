"""Questions about shapes, types and devices, which run nothing."""
