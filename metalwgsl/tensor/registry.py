"""The operations by name, for `Tensor`, which cannot import them because they import it.

Importing the package fills both tables.
"""

from types import SimpleNamespace
from typing import Any

# Everything in `namespace.py`. Operators and NumPy's functions find theirs here.
PUBLIC: dict[str, Any] = {}
# The same, and the private functions that methods call.
operations = SimpleNamespace()
