// A `let` is a run-time value, but naga refuses one that is out of bounds as an index.
// Gives: [5, 0, 0, 0]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(1)
fn main() {
    let i = 5;
    var pair = array(1, 2);
    if i < 2 { out[0] = pair[i]; } else { out[0] = i; }
}
