"""In MSL and GLSL, naga writes `continuing` at the top of the next pass, and `break if` after it.

A `let` that they use is then worked out afresh, from variables that may have changed. A `var` is not.
"""

from __future__ import annotations

from metalwgsl.wgsl.rewrite.editor import Editor
from metalwgsl.wgsl.rewrite.paths import keep_indices
from metalwgsl.wgsl.source import Edit
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.usage import Pointers


def mend_continuing(editor: Editor) -> None:
    pointers = Pointers(editor.program.nodes)
    for node in editor.program.nodes:
        if isinstance(node, tree.Loop) and node.continuing is not None:
            _keep_values(editor, node, pointers)
            if node.break_if is not None:
                _keep_condition(editor, node.continuing, node.break_if)


def _keep_values(editor: Editor, loop: tree.Loop, pointers: Pointers) -> None:
    later = (node for part in (loop.continuing, loop.break_if) if part for node in tree.walk(part))
    used = {node.declaration for node in later if isinstance(node, tree.Name)}
    for let in reversed(loop.body.statements):
        if not isinstance(let, tree.Let) or let not in used:
            continue
        if pointers.is_pointer(let.initializer):
            used.update(node.declaration for node in tree.walk(let) if isinstance(node, tree.Name))
            editor.edits += keep_indices(editor, let, "var")[0]
        else:
            editor.edits.append(Edit(let.start, let.start + len("let"), "var"))


def _keep_condition(editor: Editor, continuing: tree.Block, condition: tree.Expression) -> None:
    done = editor.fresh("done")
    start = continuing.statements[-1].end if continuing.statements else continuing.start
    for word, replacement in (("break", f"var {done}"), ("if", "= ")):
        offset = editor.find(word, start, condition.start)
        assert offset is not None
        editor.edits.append(Edit(offset, offset + len(word), replacement))
    editor.insert(continuing.end - 1, f" break if {done}; ")
