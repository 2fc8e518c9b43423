// naga's SPIR-V for a pointer to a member, an element or a column ends the process.
// Gives: [7, 0, 0, 0]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;
struct Walker { seed: i32, age: f32 }

fn advance(seed: ptr<function, i32>) { *seed = *seed * 3 + 1; }

@compute @workgroup_size(1)
fn main() {
    var walker = Walker(2, 0);
    advance(&walker.seed);
    out[0] = walker.seed;
}
