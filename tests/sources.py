"""Small kernels that many tests share."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CASES = ROOT / "tests" / "cases"


def case(name):
    return (CASES / f"{name}.wgsl").read_text()


def shader(body, *bindings, size=1, head=""):
    """Bindings are "name: type" for a writable one, or that after "read ", "uniform " or "immediate "."""
    spaces = {"read": "storage, read", "uniform": "uniform"}
    lines = [head]
    for number, binding in enumerate(bindings):
        space, _, rest = binding.partition(" ")
        if space == "immediate":
            lines.append(f"var<immediate> {rest};")
        elif space in spaces:
            lines.append(f"@group(0) @binding({number}) var<{spaces[space]}> {rest};")
        else:
            lines.append(f"@group(0) @binding({number}) var<storage, read_write> {binding};")
    lines.append(f"@compute @workgroup_size({size})")
    lines.append(f"fn main(@builtin(global_invocation_id) id: vec3u) {{ let i = id.x; {body} }}")
    return "\n".join(lines)


DOUBLE = shader("if i < arrayLength(&y) { y[i] = 2 * x[i]; }", "read x: array<f32>", "y: array<f32>", size=64)
INCREMENT = shader("if i < arrayLength(&y) { y[i] += 1; }", "y: array<u32>", size=64)
LENGTH = shader("length = arrayLength(&x);", "read x: array<f32>", "length: u32")
