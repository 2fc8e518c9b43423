"""Reductions and softmax, and the sweeps along rows that compute them with the work around them."""
