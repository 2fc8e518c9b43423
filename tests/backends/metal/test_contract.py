"""The protocol's contract, on the Metal backend and the stand-in."""

from tests.backends.test_contract import *  # noqa: F403
