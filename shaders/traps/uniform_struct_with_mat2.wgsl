// naga's SPIR-V for a whole uniform struct with a matCx2 ends the process.
// Gives: [0, 0, 0, 0]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;
struct View { near: f32, turn: mat2x2f, far: f32 }
@group(0) @binding(1) var<uniform> view: View;

@compute @workgroup_size(1)
fn main() {
    let whole = view;
    out[0] = i32(whole.far);
}
