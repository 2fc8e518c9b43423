import metalwgsl as mw
from metalwgsl.host.fields import ANY_LENGTH, Field
from tests.sources import shader


def field(type_, head):
    return Field.of(mw.reflect(shader("_ = &y;", f"y: {type_}", head=head)).bindings["y"])


def test_a_leaf_spans_the_arrays_that_it_lies_in():
    head = "struct Body { p: vec3f, w: array<u32, 2> } struct World { n: u32, bodies: array<Body> }"
    assert [(leaf.name, str(leaf.type), leaf.shape()) for leaf in field("World", head).leaves] == [
        ("y.n", "u32", ()),
        ("y.bodies.p", "array<vec3f>", (ANY_LENGTH, 3)),
        ("y.bodies.w", "array<array<u32, 2>>", (ANY_LENGTH, 2)),
    ]


def test_padding_is_known_by_its_name():
    padding, others = ["_pad", "PAD1", "padding_2", "_0", "unused0", "reserved"], ["paddle", "unused_cells"]
    head = f"struct S {{ {', '.join(f'{name}: u32' for name in padding + others)} }}"
    assert [leaf.path[-1] for leaf in field("S", head).leaves if leaf.is_padding] == padding
