"""Rewrites one entry point as plain WGSL that means, through naga, what the specification says."""

from __future__ import annotations

from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.rewrite.continuing import mend_continuing
from metalwgsl.wgsl.rewrite.editor import Editor
from metalwgsl.wgsl.rewrite.integers import mend_integers
from metalwgsl.wgsl.rewrite.mends import literal, mend
from metalwgsl.wgsl.rewrite.opengl import mend_for_opengl
from metalwgsl.wgsl.rewrite.pointers import without_shared_pointer_parameters
from metalwgsl.wgsl.rewrite.shared_bools import without_shared_bools
from metalwgsl.wgsl.rewrite.wrapper import Wrapper
from metalwgsl.wgsl.rewrite.zeroing import workgroup_zeroing, zero_function_variables
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.usage import Pointers, builtin_called

__all__ = ["rewrite"]

# naga refuses these in a workgroup of two or three dimensions.
_NEED_FLAT_WORKGROUP = {"subgroup_id", "subgroup_invocation_id"}


def rewrite(
    program: Program,
    *,
    zero_workgroup: bool = True,
    launch_slot: tuple[int, int] | None = None,
    folded_grid: bool = False,
    exact_lengths: tuple[str, ...] = (),
    opengl: bool = False,
) -> Source:
    """The entry point and what it uses, with overrides baked in. It maps back to the user's files.

    At `launch_slot`, a (group, binding), the result declares a uniform array of vec4u. The first holds the
    true workgroup counts (x, y, z, x * y * z). The words after it are what `arrayLength` gives for each
    binding named in `exact_lengths`. With `folded_grid`, the caller may dispatch any grid that has at least
    x * y * z workgroups and fewer than 2^32. `opengl` adds the mends that only naga's GLSL needs.
    """
    if launch_slot is None and (folded_grid or exact_lengths):
        raise ValueError("folded_grid and exact_lengths need a launch_slot")
    program = without_shared_bools(without_shared_pointer_parameters(program))
    editor = Editor(program)
    _drop_unused(editor)
    _bake_overrides(editor)
    mend(editor)
    if opengl:
        mend_for_opengl(editor)
    mend_integers(editor, guard_zero=opengl)
    mend_continuing(editor)
    zero_function_variables(editor)
    launch = editor.fresh("launch")
    if launch_slot is not None:
        group, binding = launch_slot
        length = 1 + -(-len(exact_lengths) // 4)
        editor.declare(f"@group({group}) @binding({binding}) var<uniform> {launch}: array<vec4u, {length}>;")
        _read_lengths(editor, launch, exact_lengths)
    flatten = bool(program.builtins & _NEED_FLAT_WORKGROUP) and program.info.workgroup_size[1:] != (1, 1)
    wrapper = Wrapper(editor, f"{launch}[0]" if folded_grid else None, flatten=flatten)
    if zero_workgroup and program.workgroup_variables:
        wrapper.statements += workgroup_zeroing(editor, wrapper.value("local_invocation_index"))
    wrapper.finish()
    return editor.finish()


def _drop_unused(editor: Editor) -> None:
    """naga checks all of a module against the device, and refuses directives whose features it has."""
    program, module = editor.program, editor.program.module
    extensions = ["f16"] if "f16" in program.info.features else []
    for directive in module.directives:
        if directive.keyword == "enable":
            extensions += (name for name in directive.names if name.startswith("wgpu_"))
    if extensions:
        editor.insert(0, f"enable {', '.join(dict.fromkeys(extensions))}; ")
    used = set(program.declarations)
    unused = (declaration for declaration in module.declarations if declaration not in used)
    for node in (*module.directives, *module.assertions, *module.diagnostics, *unused):
        editor.replace(node, "\n" * program.source.text.count("\n", node.start, node.end))


def _bake_overrides(editor: Editor) -> None:
    semantics = editor.program.semantics
    for declaration in editor.program.declarations:
        if isinstance(declaration, tree.Override):
            type_, value = semantics.declared_type(declaration), semantics.declared_value(declaration)
            spelled = literal(type_, value)
            editor.replace(declaration, f"const {editor.name(declaration)}: {type_} = {spelled};")


def _read_lengths(editor: Editor, launch: str, names: tuple[str, ...]) -> None:
    program = editor.program
    words: dict[tree.Declaration | None, int] = {program.module.by_name[n]: i for i, n in enumerate(names)}
    pointers = Pointers(program.nodes)
    for node in program.nodes:
        if isinstance(node, tree.Call) and builtin_called(node) == "arrayLength" and node.arguments:
            word = words.get(pointers.root(node.arguments[0]))
            if word is not None:
                editor.replace(node, f"{launch}[{1 + word // 4}].{'xyzw'[word % 4]}")
