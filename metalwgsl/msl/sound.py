"""The sound fixups: Borsalino's tidier MSL, made only where the kernel's meaning stays the same."""

from __future__ import annotations

import re

# Only naga's own names: an array named by an alias stays a reference, as under Borsalino's rules.
_RUNTIME_ARRAY = re.compile(r"^typedef (.+) (type_\d+)\[1\];\n", re.MULTILINE)
_EMPTY_STRUCT = re.compile(r"^ *struct \w+ \{\};\n", re.MULTILINE)
_SIZES_READ = re.compile(r"\b_buffer_sizes\.size\d")
_SIZES_STRUCT = re.compile(r"^struct _mslBufferSizes \{\n.*?^\};\n", re.DOTALL | re.MULTILINE)
_SIZES_IN_KERNEL = re.compile(r"^, constant _mslBufferSizes& .*\n", re.MULTILINE)
_SIZES_IN_HELPER = re.compile(r",\n +constant _mslBufferSizes& _buffer_sizes$", re.MULTILINE)
_SIZES_IN_CALL = re.compile(r", _buffer_sizes(?=\))")


def reads_sizes(msl: str) -> bool:
    """Whether the code needs a runtime-sized array's length, for `arrayLength` or a bounds check."""
    return _SIZES_READ.search(msl) is not None


def apply_sound_fixups(msl: str) -> str:
    for typedef in list(_RUNTIME_ARRAY.finditer(msl)):
        msl = _array_to_pointer(msl, typedef)
    if _SIZES_STRUCT.search(msl) and not reads_sizes(msl):
        for mention in (_SIZES_STRUCT, _SIZES_IN_KERNEL, _SIZES_IN_HELPER, _SIZES_IN_CALL):
            msl = mention.sub("", msl)
    return _EMPTY_STRUCT.sub("", msl).replace("metal::uint3", "uint3")


def _array_to_pointer(msl: str, typedef: re.Match[str]) -> str:
    element, name = typedef.groups()
    msl = msl.replace(f"device {name} const& ", f"device const {element}* ")
    msl = msl.replace(f"device {name}& ", f"device {element}* ")
    without_typedef = msl.replace(typedef[0], "")
    # A struct that ends in the array still needs its name.
    return msl if re.search(rf"\b{name}\b", without_typedef) else without_typedef
