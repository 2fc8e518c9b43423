"""Matrix products, with the elementwise work that follows them."""
