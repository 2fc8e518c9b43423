"""Find primes, and group them."""

import numpy as np

is_prime = np.ones(500, dtype=bool)
is_prime[:2] = False
for n in range(2, int(np.sqrt(500)) + 1):
    if is_prime[n]:
        is_prime[n * n :: n] = False
primes = np.nonzero(is_prime)[0]
assert (len(primes), primes[-1]) == (95, 499)
assert np.isin(primes + 2, primes).sum() == 24
assert np.searchsorted(primes, [100, 200]).tolist() == [25, 46]
table = np.c_[primes, primes % 4]
assert np.r_[0, table[:3, 1], 7:9].tolist() == [0, 2, 3, 1, 7, 8]
