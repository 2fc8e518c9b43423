"""Takes a reference such as `a[i].b[j]` apart, so that its indices are evaluated once and used again."""

from __future__ import annotations

from collections.abc import Sequence

from metalwgsl.wgsl.rewrite.editor import Editor
from metalwgsl.wgsl.source import Edit
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.usage import root_name

Steps = tuple[str | None, ...]  # a member's name, or None for an index


def steps_and_indices(reference: tree.Expression) -> tuple[Steps, list[tree.Expression]]:
    steps: list[str | None] = []
    indices: list[tree.Expression] = []
    while isinstance(reference, (tree.Index, tree.Access, tree.Unary)):
        if isinstance(reference, tree.Index):
            indices.insert(0, reference.index)
            steps.insert(0, None)
        elif isinstance(reference, tree.Access):
            steps.insert(0, reference.member)
        reference = reference.operand if isinstance(reference, tree.Unary) else reference.base
    return tuple(steps), indices


def packed(
    whole: Edit, indices: list[tree.Expression], after: str = "", first: Sequence[str] = ()
) -> list[Edit]:
    """Make the edit `whole`, and follow its text with an array of `first` and `indices`, and then `after`.

    The text of the indices stays in place, with any edits to it. A spare 0 keeps the array from being empty.
    """
    edits, position, text = [], whole.start, whole.text + "array(" + ", ".join(("0u", *first))
    for index in indices:
        edits.append(Edit(position, index.start, text + ", u32("))
        position, text = index.end, ")"
    return [*edits, Edit(position, whole.end, text + ")" + after)]


def unpacked(pack: str, count: int) -> tuple[str, ...]:
    return tuple(f"{pack}[{position + 1}]" for position in range(count))


def spelled(steps: Steps, indices: Sequence[str]) -> str:
    remaining = iter(indices)
    return "".join(f"[{next(remaining)}]" if step is None else f".{step}" for step in steps)


def respelled(editor: Editor, reference: tree.Expression, pack: str) -> str:
    """`reference`, with its indices read from the array `pack`."""
    root, (steps, indices) = root_name(reference), steps_and_indices(reference)
    assert root is not None
    star = "" if isinstance(root.declaration, tree.Var) else "*"
    return f"({star}{editor.text(root)}){spelled(steps, unpacked(pack, len(indices)))}"


def keep_indices(editor: Editor, let: tree.Let, keyword: str) -> tuple[list[Edit], tuple[str, ...]]:
    """Edits that declare the indices of a pointer before it, and an expression for each of them."""
    indices, pack = steps_and_indices(let.initializer)[1], editor.fresh(f"indices{let.start}")
    if not indices or root_name(let.initializer) is None:
        return [], ()
    after = f"; let {editor.name(let)} = &{respelled(editor, let.initializer, pack)};"
    edits = packed(Edit(let.start, let.end, f"{keyword} {pack} = "), indices, after)
    return edits, unpacked(pack, len(indices))
