struct Totals { lowest: atomic<i32>, left: atomic<i32>, marks: array<atomic<u32>, 4> }

@group(0) @binding(0) var<storage, read> x: array<i32>;
@group(0) @binding(1) var<storage, read_write> totals: Totals;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    atomicMin(&totals.lowest, x[i]);
    atomicSub(&totals.left, 3);
    atomicOr(&totals.marks[i % 4u], 1u << (i % 11u));
}
