"""The stand-in's selectors and constants, against the metadata in the real PyObjC wheel."""

import importlib.util
import inspect
import platform
import re
import runpy
import sys
from pathlib import Path
from unittest import mock

import pytest

from tests.backends.metal import stand_in, stand_in_textures
from tests.msl.tools import require
from tests.sources import ROOT

# PyObjC records only the methods that Objective-C's runtime cannot describe for itself. These belong to
# Foundation, or are plain setters of descriptors. On a Mac they are asked of the real classes.
UNRECORDED = {
    "NSError": {"code", "localizedDescription"},
    "MTLCompileOptions": {
        *("alloc", "init", "respondsToSelector_"),
        *("setLanguageVersion_", "setMathMode_", "setMathFloatingPointFunctions_"),
    },
    "MTLTextureDescriptor": {f"set{name}_" for name in stand_in_textures.TextureDescriptor._defaults},
    "MTLSamplerDescriptor": {f"set{name}_" for name in stand_in_textures.SamplerDescriptor._defaults},
}
METHODS = {
    name: method
    for module in (stand_in, stand_in_textures)
    for _, owner in inspect.getmembers(module, inspect.isclass)
    if owner.__module__ == module.__name__ and not issubclass(owner, tuple | Exception)
    for name, method in vars(owner).items()
    if not name.startswith("_")
}
RECORDED = sorted(METHODS.keys() - set().union(*UNRECORDED.values()))
# What the type codes of Objective-C say that the stand-in's parameters, by name, must be.
PARAMETER_TYPES = {
    **dict.fromkeys(
        ["length", "offset", "index", "row_bytes", "image_bytes", "level", "pixel_format", "kind"], (b"Q",)
    ),
    **dict.fromkeys(["source", "function", "name", "state", "buffer", "texture", "descriptor"], (b"@",)),
    **dict.fromkeys(["groups", "threads", "size"], (b"{MTLSize=QQQ}",)),
    **dict.fromkeys(["levels", "slices"], (b"{_NSRange=QQ}",)),
    "origin": (b"{MTLOrigin=QQQ}",),
    "options": (b"@", b"Q"),
    "family": (b"q",),
    "error": (b"^@",),
    "data": (b"^v",),
    "enabled": (b"Z",),
}


@pytest.fixture(scope="module")
def metadata():
    """The wheel's table, evaluated with an `objc` that only takes notes."""
    installed = importlib.util.find_spec("Metal")
    folder = Path(installed.origin).parent if installed else Path(sys.prefix, "pyobjc-metal", "Metal")
    require((folder / "_metadata.py").exists(), "pyobjc-framework-Metal")
    selectors = {}
    objc = mock.MagicMock(arch="arm64")
    objc.registerMetaDataForSelector = lambda owner, selector, facts: selectors.update(
        {selector.decode(): facts}
    )
    with mock.patch.dict(sys.modules, objc=objc):
        table = runpy.run_path(str(folder / "_metadata.py"))
    return {**table, "selectors": selectors}


@pytest.mark.parametrize("name", RECORDED)
def test_each_method_is_a_selector_with_these_arguments(metadata, name):
    arguments = metadata["selectors"][name.replace("_", ":")].get("arguments", {})
    parameters = list(inspect.signature(METHODS[name]).parameters)[1:]
    assert len(parameters) == name.count("_")
    for position, parameter in enumerate(parameters, start=2):
        assert arguments[position]["type"] in PARAMETER_TYPES[parameter]
        # An output argument is passed as None, and makes the result a pair.
        assert (arguments[position].get("type_modifier") == b"o") == (parameter == "error")


def test_contents_is_memory_of_unstated_length(metadata):
    assert metadata["selectors"]["contents"]["retval"]["c_array_of_variable_length"]


def test_constants_and_functions_are_the_wheels(metadata):
    enums = dict(re.findall(r"(\w+)@([^$]+)", metadata["enums"]))
    assert {name: int(enums[name]) for name in stand_in.CONSTANTS} == stand_in.CONSTANTS
    exported = {name for name in vars(stand_in.modules()["Metal"]) if not name.startswith("_")}
    assert exported - enums.keys() - metadata["functions"].keys() == UNRECORDED.keys() - {"NSError"}


def test_the_backend_names_nothing_that_the_stand_in_lacks():
    """This reaches lines that no other test runs."""
    text = "".join(path.read_text() for path in (ROOT / "metalwgsl" / "backends" / "metal").glob("*.py"))
    selectors = set(re.findall(r"\.([a-z]+[A-Z]\w*|GPU\w+)\(", text))
    assert len(selectors) > 20
    assert selectors <= METHODS.keys()
    assert set(re.findall(r"metal\.(MTL\w+)", text)) <= vars(stand_in.modules()["Metal"]).keys()


@pytest.mark.skipif(sys.platform != "darwin", reason="only a Mac has the classes")
def test_the_unrecorded_selectors_exist_on_a_mac():
    require(importlib.util.find_spec("Metal"), "pyobjc-framework-Metal")
    metal = importlib.import_module("Metal")
    newer = {"setMathMode_", "setMathFloatingPointFunctions_"} if platform.mac_ver()[0] < "15" else set()
    for owner, names in UNRECORDED.items():
        assert [name for name in names - newer if not hasattr(getattr(metal, owner), name)] == []
