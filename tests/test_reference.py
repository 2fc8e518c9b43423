"""Every public function is documented, its examples run, and the reference is up to date."""

import doctest
import inspect
import re

import numpy as np
import pytest

import metalwgsl as mw
from tools import reference


def documented(page):
    for name, value in reference.entries(page).items():
        yield name, value
        for member, found in reference.members(value).items() if inspect.isclass(value) else ():
            yield f"{name}.{member}", found


def omissions(value):
    text = inspect.getdoc(value)
    if not text:
        return ["a docstring"]
    doc = reference.parsed(value)
    named = set(re.findall(r"\w+", " ".join([*re.findall("`.*?`", text), *(p.arg_name for p in doc.params)])))
    absent = [each.name for each in reference.parameters(value) or () if each.name not in named]
    takes_arguments = callable(value) and not inspect.isclass(value) and reference.parameters(value)
    if (
        takes_arguments
        and inspect.signature(value).return_annotation not in (None, "None")
        and not doc.returns
    ):
        absent.append("its result")
    return absent


def test_an_omission_is_seen():
    def scale(x, factor) -> float:
        """Multiplies `x`."""

    assert omissions(scale) == ["factor", "its result"]


@pytest.mark.parametrize("page", reference.PAGES)
def test_docstrings_give_arguments_and_results(page):
    found = {name: omissions(value) for name, value in documented(page)}
    assert found
    assert {name: absent for name, absent in found.items() if absent} == {}


def test_examples_in_docstrings_run(native):
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    texts = {
        inspect.getdoc(value) or "": name for page in reference.PAGES for name, value in documented(page)
    }
    for text, name in texts.items():
        runner.run(doctest.DocTestParser().get_doctest(text, {"mw": mw, "np": np}, name, None, 0))
    assert runner.tries
    assert not runner.failures


def test_the_reference_is_up_to_date():
    stale = [path.name for path, text in reference.files().items() if path.read_text("utf-8") != text]
    assert not stale, "Run `nox -s reference`."
