// wgpu clears neither workgroup memory nor a `var` in a loop.
// Gives: [0, 3, 0, 0]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;
var<workgroup> cells: array<i32, 64>;

@compute @workgroup_size(1)
fn main() {
    out[0] = cells[1] + cells[63];
    for (var i = 0; i < 3; i++) {
        var count: i32;
        count++;
        out[1] += count;
    }
    for (var i = 0; i < 64; i++) { cells[i] = 9; }
}
