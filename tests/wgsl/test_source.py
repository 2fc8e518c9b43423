"""Reading files, and mapping offsets back to them."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.limits import MAX_SOURCE_CHARACTERS
from metalwgsl.wgsl.preprocess.preprocessor import preprocess
from metalwgsl.wgsl.source import Edit, Source, read_source


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_files_from_any_editor_read_the_same(tmp_path, encoding, line_end):
    text = "// größe\nconst π = 3.14;\n"
    (tmp_path / "a.wgsl").write_bytes(text.replace("\n", line_end).encode(encoding))
    assert read_source(tmp_path / "a.wgsl") == text


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "latin.wgsl").write_bytes("\n// größe".encode("latin-1"))
    for name, words in [("absent.wgsl", "No such file"), ("", "directory"), ("latin.wgsl", ":2: .*UTF-8")]:
        with pytest.raises(CompileError, match=words) as caught:
            read_source(tmp_path / name)
        assert caught.value.file == str(tmp_path / name)


def test_text_loses_its_byte_order_mark_and_carriage_returns():
    assert preprocess("\ufeffa\r\nb").text == "a\nb"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a\n// b\0", ":2:5: .*NUL"),
        ("// \ud800", "not valid Unicode"),
        (" " * (MAX_SOURCE_CHARACTERS + 1), "over the limit"),
        (b"fn", "must be a str"),
    ],
    ids=["NUL", "surrogate", "huge", "bytes"],
)
def test_text_that_no_compiler_could_take_is_refused(text, words):
    with pytest.raises(CompileError, match=words):
        preprocess(text)


def test_an_error_shows_the_line_and_a_caret():
    error = pickle.loads(pickle.dumps(Source("one\n\ttwo three\n", "k.wgsl").error(9, "wrong.")))
    assert str(error) == "k.wgsl:2:6: wrong.\n   two three\n       ^"
    assert (error.file, error.line, error.column) == ("k.wgsl", 2, 6)


def test_an_error_on_a_long_line_shows_the_part_around_it():
    _, excerpt, caret = str(Source("a" * 5000 + "X" + "b" * 5000).error(5000, "wrong.")).split("\n")
    assert len(excerpt) < 130
    assert excerpt[caret.index("^")] == "X"


def test_insertions_keep_their_order_and_edits_inside_a_replacement_vanish():
    edits = [Edit(2, 3, "inner"), Edit(1, 4, "R"), Edit(1, 1, "1"), Edit(1, 1, "2"), Edit(4, 4, "3")]
    assert Source("abcde").edited(edits).text == "a12R3e"


EDITS = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 4), st.text("X\n", max_size=3)), max_size=6)


@given(st.text("abc \n", max_size=60), st.lists(EDITS, max_size=3))
def test_every_surviving_character_maps_to_itself_through_any_edits(text, rounds):
    source = Source(text)
    for edits in rounds:
        size = len(source.text)
        source = source.edited(Edit(min(at, size), min(at + length, size), new) for at, length, new in edits)
    source = pickle.loads(pickle.dumps(source))
    assert source.locate(len(source.text)).line == text.count("\n") + 1
    for offset, character in enumerate(source.text):
        _, line, column, _ = source.locate(offset)
        assert character in "X\n" or text.split("\n")[line - 1][column - 1] == character
