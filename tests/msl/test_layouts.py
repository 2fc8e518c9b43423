"""Layouts of random structs: ours against naga's, and against those of its MSL under a C++ compiler."""

import random
import re

import pytest

import metalwgsl as mw
from metalwgsl.msl import translate
from metalwgsl.msl.naga import find_naga
from metalwgsl.wgsl.layout import align_of, size_of, stride_of
from metalwgsl.wgsl.lower import Target, lower
from metalwgsl.wgsl.preprocess.preprocessor import preprocess
from metalwgsl.wgsl.reflect.program import analyze
from metalwgsl.wgsl.types import Array, Struct
from tests.msl.cpu.compiler import build_library, read_numbers
from tests.sources import shader

SEEDS = range(20)
STRUCTS = 6
SCALARS = ["f32", "f32", "i32", "u32", "f16", "u64"]


def random_type(rng, structs):
    scalar = rng.choice(SCALARS)
    match rng.randrange(8):
        case 0 | 1:
            return scalar
        case 2 | 3 | 4:
            return f"vec{rng.choice([2, 3, 3, 4])}<{scalar}>"
        case 5:
            return f"mat{rng.randint(2, 4)}x{rng.randint(2, 4)}<{rng.choice(['f32', 'f16'])}>"
        case 6:
            return f"array<{random_type(rng, structs)}, {rng.randint(1, 4)}>"
    return rng.choice([*structs, "atomic<u32>"])


def random_kernel(seed):
    """A kernel with one binding for each of several structs, which may hold the earlier ones."""
    rng, head, names = random.Random(seed), "enable f16;\n", []
    for number in range(STRUCTS):
        members = []
        for letter in "abcdef"[: rng.randint(1, 6)]:
            spelled = random_type(rng, names)
            # The attributes must not go below the type's own alignment and size.
            type_ = mw.reflect(shader("", f"probe: {spelled}", head=head)).bindings["probe"].type
            align = f"@align({align_of(type_) << rng.randrange(3)}) " if rng.random() < 0.2 else ""
            size = f"@size({size_of(type_) + rng.randrange(20)}) " if rng.random() < 0.2 else ""
            members.append(f"{align}{size}{letter}: {spelled}")
        names.append(f"S{'abcdef'[number]}")
        head += f"struct {names[-1]} {{ {', '.join(members)} }}\n"
    body = " ".join(f"_ = arrayLength(&of{name});" for name in names)
    return shader(body, *(f"of{name}: array<{name}>" for name in names), head=head)


def run_naga(source):
    """naga gets the lowered text, as it does in use: by itself it forgets an `@align` inside a member."""
    return find_naga().run(
        lower(analyze(preprocess(source)), Target("hlsl")).text, ["--metal-version", "2.4"]
    )


def our_structs(source):
    return [binding.type.element for binding in mw.reflect(source).bindings.values()]


def our_strides(type_):
    if isinstance(type_, Struct):
        return [our_strides(member.type) for member in type_.members]
    return (stride_of(type_.element), our_strides(type_.element)) if isinstance(type_, Array) else None


class NagaTypes:
    """The table of types in naga's description of a module."""

    def __init__(self, description):
        table = description.partition("special_types")[0]
        self._entries = dict(re.findall(r"^ {8}\[(\d+)\]: Type \{(.*?)^ {8}\}", table, re.S | re.M))

    def struct(self, name):
        return next(entry for entry in self._entries.values() if f'"{name}"' in entry)

    def strides(self, entry):
        if "inner: Struct" in entry:
            return [self.strides(self._entries[member]) for member in re.findall(r"ty: \[(\d+)\]", entry)]
        array = re.search(r"inner: Array \{\s+base: \[(\d+)\].*stride: (\d+)", entry, re.S)
        return array and (int(array[2]), self.strides(self._entries[array[1]]))


@pytest.mark.parametrize("seed", SEEDS)
def test_offsets_sizes_and_strides_are_nagas(seed):
    source = random_kernel(seed)
    theirs = NagaTypes(run_naga(source)[1])
    for struct in our_structs(source):
        entry = theirs.struct(struct.name)
        assert [member.offset for member in struct.members] == list(
            map(int, re.findall(r"offset: (\d+)", entry))
        )
        assert struct.size == int(re.search(r"span: (\d+)", entry)[1])
        assert our_strides(struct) == theirs.strides(entry)


def msl_agrees(msl, structs):
    ours, asked = [], []
    for struct in structs:
        ours += struct.size, *(member.offset for member in struct.members)
        asked += (
            f"sizeof({struct.name})",
            *(f"__builtin_offsetof({struct.name}, {m.name})" for m in struct.members),
        )
    table = f'extern "C" __attribute__((visibility("default"))) const ulong table[] = {{{", ".join(asked)}}};'
    return list(read_numbers(build_library(msl + table), "table", len(ours))) == ours


def test_the_msl_has_our_layout_or_is_refused():
    refused = 0
    for source in map(random_kernel, SEEDS):
        try:
            msl = translate(source).source
        except mw.UnsupportedError:
            refused += 1
            assert not msl_agrees(run_naga(source)[0], our_structs(source))
        else:
            assert msl_agrees(msl, our_structs(source)), source
    assert 0 < refused < len(SEEDS) / 2
