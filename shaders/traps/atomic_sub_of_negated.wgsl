// naga's GLSL turns the subtraction of `-step` into a decrement of `step`.
// Gives: [13, 3, 0, 0]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;
var<workgroup> total: atomic<i32>;

@compute @workgroup_size(1)
fn main() {
    let step = out[0] + 3;
    atomicStore(&total, 10);
    atomicSub(&total, -step);
    out[0] = atomicLoad(&total);
    out[1] = step;
}
