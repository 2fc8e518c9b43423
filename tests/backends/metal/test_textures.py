"""The tests of textures, on the Metal backend and the stand-in."""

from tests.kernel.textures.test_agreement import *  # noqa: F403
from tests.kernel.textures.test_texture import *  # noqa: F403
