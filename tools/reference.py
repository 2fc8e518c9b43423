"""Writes docs/reference.md and docs/reference/ from the docstrings. Run it with `nox -s reference`."""

import functools
import importlib
import inspect
import re
from pathlib import Path

import docstring_parser

DOCS = Path(__file__).resolve().parent.parent / "docs"
NOTICE = "<!-- Built from the docstrings by `nox -s reference`. -->"
# Each page has a title, a module, and the parts of the package whose names it takes from that module.
PAGES = {
    "kernels": ("Kernels, backends and errors", "metalwgsl", r"(?!tensor)"),
    "arrays": ("Arrays", "metalwgsl", "tensor"),
    "linalg": ("Linear algebra", "metalwgsl.linalg", ""),
    "fft": ("Fourier transforms", "metalwgsl.fft", ""),
    "random": ("Random numbers", "metalwgsl.random", ""),
    "testing": ("Testing", "metalwgsl.testing", ""),
    "msl": ("Translating to MSL", "metalwgsl.msl", ""),
    "dask": ("Dask", "metalwgsl.dask", ""),
}


def is_ours(value):
    """Not one of NumPy's own that this package passes on."""
    return callable(value) and getattr(inspect.unwrap(value), "__module__", "").startswith("metalwgsl.")


def entries(page):
    """The functions and classes of a page, by their full names."""
    _, module_name, part = PAGES[page]
    module = importlib.import_module(module_name)
    values = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    prefix = module_name.replace("metalwgsl", "mw")
    return {
        f"{prefix}.{name}": value
        for name, value in values.items()
        if is_ours(value) and re.match(rf"metalwgsl\.{part}", inspect.unwrap(value).__module__)
    }


def members(cls):
    """The public methods and properties that this package gives a class."""
    owners = [owner for owner in reversed(cls.__mro__) if is_ours(owner)]
    names = {name for owner in owners for name in vars(owner) if name == "__call__" or name[0] != "_"}
    found = {name: getattr(cls, name) for name in sorted(names)}
    kinds = property | functools.cached_property
    return {name: value for name, value in found.items() if is_ours(value) or isinstance(value, kinds)}


def parameters(value):
    """What a user passes. An exception, or a class whose instances only come from a function, has none."""
    if not callable(value) or (inspect.isclass(value) and not parsed(value).params):
        return None
    found = inspect.signature(value).parameters.values()
    return [each for each in found if each.name != "self" and each.annotation != "Never"]


def parsed(value):
    return docstring_parser.parse(inspect.getdoc(value) or "", docstring_parser.Style.GOOGLE)


def signature(value):
    if (found := parameters(value)) is None:
        return ""
    text = str(inspect.Signature([each.replace(annotation=each.empty) for each in found]))
    return re.sub(
        r"<class '(?:\w+\.)*(\w+)'>|dtype\('(\w+)'\)", r"\1\2", re.sub(r"<[^<]* at 0x\w+>", "...", text)
    )


def fenced(text):
    return re.sub(r"^>>> .*(?:\n.+)*", r"```pycon\n\g<0>\n```", text.strip(), flags=re.MULTILINE)


def describe(name, value, level):
    doc = parsed(value)
    facts = [f"- `{each.arg_name}`: {each.description}" for each in doc.params]
    if doc.returns:
        returned = ": ".join(filter(None, [doc.returns.type_name, doc.returns.description]))
        facts.append(f"- **Returns:** {returned}")
    facts += [f"- **Raises** `{each.type_name}`: {each.description}" for each in doc.raises]
    blocks = [
        f"{'#' * level} {name}",
        f"`{name.removesuffix('.__call__')}{call}`" if (call := signature(value)) else "",
        fenced(doc.description or ""),
        "\n".join(" ".join(fact.split()) for fact in facts),
        *(fenced(example.description) for example in doc.examples),
    ]
    return "\n\n".join(filter(None, blocks))


def page_text(page):
    sections, first_names = [f"{NOTICE}\n# {PAGES[page][0]}"], {}
    for name, value in entries(page).items():
        if first_names.setdefault(value, name) != name:
            sections.append(f"## {name}\n\nThe same as `{first_names[value]}`.")
            continue
        sections.append(describe(name, value, 2))
        for member, found in members(value).items() if inspect.isclass(value) else ():
            sections.append(describe(f"{value.__name__}.{member}", found, 3))
    return "\n\n".join(sections) + "\n"


def index_text():
    sections = [f"{NOTICE}\n# Reference\n\nEvery public function and class, after `import metalwgsl as mw`."]
    for page, (title, _, _) in PAGES.items():
        links = (
            f"[{name.rpartition('.')[2]}](reference/{page}.md#{name.replace('.', '').lower()})"
            for name in entries(page)
        )
        sections.append(f"## [{title}](reference/{page}.md)\n\n" + ",\n".join(links))
    return "\n\n".join(sections) + "\n"


def files():
    pages = {DOCS / "reference" / f"{page}.md": page_text(page) for page in PAGES}
    return {DOCS / "reference.md": index_text(), **pages}


if __name__ == "__main__":
    for path, text in files().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
