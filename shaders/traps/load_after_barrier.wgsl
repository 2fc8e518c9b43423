// A compiler that takes workgroup memory for unaliased reuses a value from before the barrier.
// Gives: [77, 77, 77, 77]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;
var<workgroup> cells: array<i32, 4>;
var<workgroup> ticket: i32;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) lane: u32) {
    cells[lane] = 1;
    if lane == 0 { ticket = 2; }
    workgroupBarrier();
    if lane == 3 {
        ticket = out[0] + 7;
        for (var i = 0; i < 4; i++) { cells[i] = 70; }
    }
    workgroupBarrier();
    out[lane] = cells[lane] + ticket;
}
