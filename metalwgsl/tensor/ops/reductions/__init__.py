"""Reductions and softmax: from plans to launches."""
