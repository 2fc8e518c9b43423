"""Each of Borsalino's rules, and the warning that names it."""

import pytest

import metalwgsl as mw
from metalwgsl.msl import translate
from metalwgsl.msl.borsalino import apply_borsalino_rules
from metalwgsl.msl.sound import apply_sound_fixups
from tests.msl.running import KERNELS


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("  typedef int type_1[1];\ntypedef int Named[1];\n", "typedef int Named[1];\n"),
        ("struct Empty {};\nstruct Open {\n};\n", "struct Open {\n};\n"),
        ("struct _mslBufferSizes {\n    uint size0;\n};\nstruct A {\n};\n", "struct A {\n};\n"),
        ("a = _buffer_sizes.size0;\nb = 1;\nmy_buffer_sizes = 2;\n", "b = 1;\n"),
        ("metal::uint3 a = metal::uint3(metal::uint2(b), 1);\n", "uint3 a = uint3(metal::uint2(b), 1);\n"),
        (", device type_12 const& a [[buffer(0)]]\n", ", device const float* a [[buffer(0)]]\n"),
        ("f(device type_1& a, device type_2& b)\n", "f(device float* a, device type_2& b)\n"),
    ],
    ids=["1", "2", "3", "4", "5", "6 read-only", "6 first only"],
)
def test_rule(before, after):
    assert apply_borsalino_rules(before) == after


def test_the_sound_fixups_keep_rules_2_and_5():
    assert apply_sound_fixups("struct Empty {};\nmetal::uint3 a;\n") == "uint3 a;\n"


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        ("integer_add", r"rule 6 retypes `x`, which is array<i32>.*rule 6 retypes `y`"),
        ("fixed_size_arrays", r"rule 6 retypes `x`, which is array<f32, 128>"),
        ("tail_and_array_of_one_type", r"kernel: rule 1 drops [^;]* `y`\."),
        ("array_length", r"rule 4 deletes .*`arrayLength`.* of `x`"),
        ("helper_reads_array", r"kernel: rule 4 deletes each call of a function that uses `x`\."),
        ("name_holds_buffer_sizes", r"rule 4 deletes each line with `my_buffer_sizes`"),
    ],
)
def test_a_warning_names_the_rule_and_the_binding(kernel, words):
    with pytest.warns(mw.GpuWarning, match=words) as caught:
        translate(KERNELS[kernel], fixups="borsalino")
    assert [warning.filename for warning in caught] == [__file__]


def test_asking_for_bounds_checks_warns_that_they_are_deleted():
    with pytest.warns(mw.GpuWarning, match="rule 4 .* bounds check of `y`"):
        result = translate(KERNELS["plain_add_one"], fixups="borsalino", bounds_checks=True)
    assert "y[" not in result.source
