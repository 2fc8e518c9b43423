"""Matrix products. `problem` and `plans` touch no device, and `launch` runs what they choose."""
