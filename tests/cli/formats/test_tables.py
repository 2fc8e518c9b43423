"""Tables as people really save them."""

from pathlib import Path

import numpy as np
import pytest

from tests.cli.invoking import cli, outputs, refusal

BODY = "array<Body>", "struct Body { position: vec3f, mass: f32, count: i32 }"
CLEAN = "x,y,z,mass,count\n0.5,-1.25,2,1989.5,1200\n149.75,0.25,-3.5,6,-1\n"
BODIES = [
    {"position": [0.5, -1.25, 2], "mass": 1989.5, "count": 1200},
    {"position": [149.75, 0.25, -3.5], "mass": 6, "count": -1},
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "excel's unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows code page": f"Körper\n{CLEAN}".encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "decimal commas": GERMAN,
    "decimal commas and thousands": GERMAN.replace("1989", "1.989").replace("1200", "1.200"),
    "declared separator": f"sep=;\n{GERMAN}",
    "quoted thousands": CLEAN.replace("1989.5", '"1,989.5"').replace("1200", '"1,200"'),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", "   "),
    "padded cells": CLEAN.replace(",", " , "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
    "quoted empty rows": CLEAN.replace("\n", '\n""\n'),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "title": f"Mass of 2 bodies\nExported,2024\n\n{CLEAN}",
    "footnote": f"{CLEAN}\nSource: a catalogue\n",
    "savetxt's header": f"# {CLEAN}",
    "no header": CLEAN.partition("\n")[2],
    "joined files": CLEAN.replace("1200\n", "1200\nx,y,z,mass,count\n"),
    "typeset minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "case and order": "COUNT,Mass (kg),Z,Y,X\n1200,1989.5,2,-1.25,0.5\n-1,6,-3.5,0.25,149.75\n",
    "full names": CLEAN.replace("x,y,z", "position.x,Position Y,position[2]"),
    "index and labels": ',x,y,z,name,mass,count\n0,0.5,-1.25,2,"Sun, the",1989.5,1200\n'
    "1,149.75,0.25,-3.5,Earth,6,-1\n",
}


def flag(contents):
    Path("t.csv").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return "--in=data=t.csv"


@pytest.mark.parametrize("contents", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_records(holder, contents):
    assert outputs(holder(*BODY), flag(contents)) == {"data": BODIES}


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (CLEAN.replace("0.25", "n/a"), "row 3, column 2 (y): `n/a` is not a number"),
        (CLEAN.replace("0.5", "#DIV/0!"), "row 2, column 1 (x): `#DIV/0!` is not a number"),
        ("Title\n\n" + CLEAN.replace("0.25", ""), "row 5, column 2 (y): the cell is empty"),
        (CLEAN.replace("1200", "1.5"), "row 2, column 5 (count): 1.5 is not a whole number"),
        (CLEAN.replace("1200", "3000000000"), "row 2, column 5 (count): 3000000000 is out of range for i32"),
        (CLEAN.replace("1989.5", "1e39"), "row 2, column 4 (mass): 1e+39 is out of range for f32"),
        (CLEAN.replace("1989.5", "1,989.5"), "row 2: it has 6 cells, but the header has 5"),
        (CLEAN.replace("y,z", "y,w"), "row 1: there is no column for position.z"),
        (CLEAN.replace("count", "X"), "columns 1 and 5 are both `position.x`"),
        (CLEAN.replace("count", "size"), "there is no value for `data.count` in t.csv"),
        ("name,x,y,z,mass,count\nSun,1,2,3,4,5\nTotal,1,2,3,4,5\n", "row 3: this looks like a total"),
        ("x;y;z;mass;count\n1;2;3;1.989;5\n", "row 2, column 4 (mass): `1.989` is ambiguous"),
        (CLEAN.replace("1989.5", "1\u00a0989").encode("cp1252"), "not UTF-8: save the file as UTF-8"),
        (CLEAN.replace("0.5", "\uff10.5"), "row 2, column 1 (x): `\uff10.5` is not a number"),
        ("1,2,3\n", "gives 3 columns, but `data` takes 5"),
        ("\n\n", "t.csv is empty"),
        (b"\x01\x02\x00\x00\xff", "t.csv is not text"),
        (CLEAN.encode("utf-16")[:-1], "cut short"),
    ],
)
def test_a_bad_table_is_refused_with_its_row_and_cause(holder, contents, message):
    assert message in refusal(holder(*BODY), flag(contents))


@pytest.mark.parametrize(
    ("contents", "numbers"),
    [
        ("1.5\n2\n", [1.5, 2]),
        ("1,2,3\n", [1, 2, 3]),
        ("1 2\n3 4\n", [1, 2, 3, 4]),
        ("100,200,150\n255,128,100\n", [100, 200, 150, 255, 128, 100]),
        ("height\n1,5\n2,25\n", [1.5, 2.25]),
        ('A report\n""\nheight\n1\n', [1]),
        ("1,5\n2\n3,25\n", [1.5, 2, 3.25]),
        ("height\n1,5\n2 774,25\n", [1.5, 2774.25]),
        ("Heights of 2024\n# metres\n1.5\n2\n", [1.5, 2]),
        ("name,height\nAl,1.5\nBo,2\n", [1.5, 2]),
        ("date,value,remarks\n2024-01-02,1,\n2024-01-03,2,late\n", [1, 2]),
        ("tags,height\nred;tall,1.5\nblue;short,2\n", [1.5, 2]),
        (",height\n0,1.5\n1,2\n", [1.5, 2]),
        ("other,DATA\n1,2\n3,4\n", [2, 4]),
        ("nan\n-inf\n", ["NaN", "-Infinity"]),
    ],
)
def test_plain_numbers(holder, contents, numbers):
    assert outputs(holder(), flag(contents)) == {"data": numbers}


@pytest.mark.parametrize(
    ("type_", "contents", "with_point", "with_comma"),
    [
        ("f32", "1,5\n2,5\n", [1, 5, 2, 5], [1.5, 2.5]),
        ("f32", '"1,250"\n"2,500"\n', [1250, 2500], [1.25, 2.5]),
        ("f32", "price\n1,250\n2,500\n", [1250, 2500], [1.25, 2.5]),
        ("f32", "1,250\n7\n2,500\n", [1250, 7, 2500], [1.25, 7, 2.5]),
        ("u32", "1,000\n2,000\n", [1000, 2000], [1, 2]),
        ("f32", "1 000\n2 050\n", [1000, 2050], [1000, 2050]),
        ("f32", "count\n1 234\n2 345\n", [1234, 2345], [1234, 2345]),
    ],
)
def test_what_reads_two_ways_is_refused_until_a_flag_settles_it(
    holder, type_, contents, with_point, with_comma
):
    run = holder(f"array<{type_}>"), flag(contents)
    assert "is ambiguous" in refusal(*run)
    assert outputs(*run, "--decimal", "point") == {"data": with_point}
    assert outputs(*run, "--decimal", "comma") == {"data": with_comma}


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ('height\n""\n2\n', "row 2, column 1 (height): the cell is empty"),
        ('""\n2\n', "row 1, column 1: the cell is empty"),
        ('1\n2\n""\n', "row 3, column 1: the cell is empty"),
        ("1,2,3\n4,5\n", "row 2: it has 2 cells, but the other rows have 3"),
        ("name,a,b\nAl,1,2\n", "as in t.csv:a."),
    ],
)
def test_a_missing_number_never_shifts_the_others(holder, contents, message):
    assert message in refusal(holder(), flag(contents))


@pytest.mark.parametrize(
    ("contents", "remark"),
    [
        ("height\n1\n\n2\n", "skipped the empty row 3"),
        ("Report\nheight\n1\n", "skipped the text in row 1"),
        ("1,NA\n# checked\n1,2\n", "skipped the text in row 1"),
        ("height\n1\n", "row 1: took `data` from under the heading height"),
        ("0,1,2\n1.5,2,3\n", "row 1 is read as data"),
    ],
)
def test_what_was_assumed_is_said(holder, contents, remark):
    assert remark in cli("run", holder(), flag(contents)).stdout


def test_columns_are_chosen_by_name_for_a_field(holder):
    flag("m,n,c,b,a\n1,2,3,4,5\n")
    fields = "position=t.csv:a,b,c", "mass=t.csv:M", "count=t.csv:n"
    found = outputs(holder(*BODY), *(f"--in=data.{field}" for field in fields))
    assert found == {"data": [{"position": [5, 4, 3], "mass": 1, "count": 2}]}


def test_a_vector_called_x_takes_the_columns_x_y_z(folder):
    kernel = "@group(0) @binding(0) var<storage, read_write> x: array<vec3f>;"
    Path("k.wgsl").write_text(kernel + "@compute @workgroup_size(1) fn main() { _ = &x; }")
    flag("X,Z,Y\n1,2,3\n")
    assert outputs("k.wgsl", "--in", "x=t.csv") == {"x": [[1, 3, 2]]}


@pytest.mark.parametrize(("suffix", "delimiter"), [("csv", ","), ("tsv", "\t"), ("txt", " ")])
def test_a_matrix_goes_from_numpy_and_back_with_every_bit(holder, suffix, delimiter):
    matrix = (np.random.default_rng(0).normal(size=(4, 5)) * 10.0 ** np.arange(-20, 30, 10)).astype("f4")
    np.savetxt(f"in.{suffix}", matrix, delimiter=delimiter)
    outputs(holder(), f"--in=data=in.{suffix}", f"--out=data=out.{suffix}")
    np.testing.assert_array_equal(np.loadtxt(f"out.{suffix}", "f4", delimiter=delimiter), matrix)


@pytest.mark.parametrize(
    ("contents", "flags"),
    [
        ("region,2019,2020\nNorth,1.5,2.5\nSouth,3.5,4.5\n", []),
        ("Sales\n\n,2019,2020\n0,1.5,2.5\n1,3.5,4.5\n", []),
        ("region;2019 Q4;2020\nNorth;1,5;2,5\nSouth;3,5;4,5\n", []),
        ("2019,2020\n1.5,2.5\n3.5,4.5\n", ["--header"]),
        ("region,50%,2020\nNorth,1.5,2.5\nSouth,3.5,4.5\n", ["--header"]),
    ],
)
def test_a_header_may_hold_numbers(holder, contents, flags):
    assert outputs(holder(), f"{flag(contents)}:2020", *flags) == {"data": [2.5, 4.5]}
    assert outputs(holder("array<vec2f>"), flag(contents), *flags) == {"data": [[1.5, 2.5], [3.5, 4.5]]}


def test_a_row_of_nothing_but_years_is_refused_until_a_flag_settles_it(holder):
    run = holder(), flag("2019,2020\n1.0,2\n")
    assert "Add --header or --no-header" in refusal(*run)
    assert outputs(*run, "--no-header") == {"data": [2019, 2020, 1, 2]}
    assert outputs(holder(), flag("2019;2020\n2021;2022\n")) == {"data": [2019, 2020, 2021, 2022]}


@pytest.mark.parametrize(
    ("type_", "contents", "expected"),
    [
        ("vec2f", "a,b\n39,37\n,\n36,\n40,NA\n", [[39, 37], ["NaN", "NaN"], [36, "NaN"], [40, "NaN"]]),
        ("vec2f", "1,\n,2\n3,\n", [[1, "NaN"], ["NaN", 2], [3, "NaN"]]),
        ("f32", 'height\n1\n\n""\nnull\n2\n\n', [1, "NaN", "NaN", "NaN", 2]),
        ("f32", "height\n1,5\nN/A\n2,5\n", None),
        ("f32", "[1, null, 2]", [1, "NaN", 2]),
    ],
)
def test_missing_values_stop_the_run_and_name_the_flag_that_reads_them(holder, type_, contents, expected):
    Path("t.txt").write_text(contents)
    run = holder(f"array<{type_}>"), "--in=data=t.txt", *([] if expected else ["--decimal=comma"])
    assert "--missing-as-nan" in refusal(*run)
    assert outputs(*run, "--missing-as-nan") == {"data": expected or [1.5, "NaN", 2.5]}


def test_a_missing_value_cannot_be_an_integer(holder):
    assert "row 2, column 1: nan is not" in refusal(holder("array<i32>"), flag("1\nNA\n"), "--missing-as-nan")


LONG = np.arange(6000).reshape(-1, 2) / 4 - 700


def long_table(row="{},{}", head="a,b\n", middle=None, foot=""):
    lines = [row.format(*numbers) for numbers in LONG]
    if middle is not None:
        lines.insert(len(lines) // 2, middle)
    return head + "\n".join(lines) + "\n" + foot


@pytest.mark.parametrize(
    "contents",
    [
        long_table(),
        long_table(head=""),
        long_table('"{}","{}",'),
        long_table("  {}   {}", head="# a b\n"),
        long_table("{};{}", "a;b\n").replace(".", ","),
        long_table('"Al, B.",{},{}', "Report\n\nname,a,b\n", foot="\nSource: a catalogue\n"),
        long_table("Al,{},{}", "name,a,b\n", middle="#Bo,1,2"),
        long_table("Al,{},{}", "name,2019,2020\n", middle="name,2019,2020"),
        long_table(middle=""),
        long_table(middle="a,b"),
    ],
    ids=range(10),
)
def test_a_long_table_reads_as_a_short_one(holder, contents):
    outputs(holder("array<vec2f>"), flag(contents), "--out=data=out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), LONG)


@pytest.mark.parametrize(("columns", "separator"), [(1, ","), (3, ","), (3, "\t"), (3, " ")])
def test_the_gaps_in_a_long_table_become_nan(holder, columns, separator):
    rng, numbers = np.random.default_rng(0), LONG.reshape(-1, columns)
    is_missing = rng.random(numbers.shape) < 0.3
    is_missing[[0, -1]] = False
    marks = rng.choice(["NA", "-", "null"] + [""] * (separator != " "), numbers.shape)
    rows = [["x", "y", "z"][:columns], *np.where(is_missing, marks, numbers.astype(str))]
    table = "\n".join(map(separator.join, rows))
    kernel = holder("array<vec3f>" if columns == 3 else "array<f32>")
    outputs(kernel, flag(table), "--missing-as-nan", "--out=data=out.npy")
    np.testing.assert_array_equal(
        np.load("out.npy").reshape(-1, columns), np.where(is_missing, np.nan, numbers)
    )


@pytest.mark.parametrize(
    ("middle", "message"),
    [
        ("Al,1,x", "row 1502, column 3 (b): `x` is not a number"),
        ("Al,1,1e999", "row 1502, column 3 (b): `1e999` is not a number"),
        ("Al,1,1e39", "row 1502, column 3 (b): 1e+39 is out of range"),
        ("Al,1,2,3", "row 1502: it has 4 cells"),
        ("Total,1,2", "row 1502: this looks like a total"),
    ],
)
def test_a_fault_deep_in_a_long_table_is_named(holder, middle, message):
    assert message in refusal(holder("array<vec2f>"), flag(long_table("Al,{},{}", "name,a,b\n", middle)))
