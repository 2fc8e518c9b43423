// After a loop that invocations leave at different times, Mesa 22's CPU drivers lose what it last computed.
// Gives: [33, 23, 13, 3]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;
@group(0) @binding(1) var<storage> zeros: array<i32, 4>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) lane: u32) {
    var passes = 0;
    var found = 0;
    for (var at = lane; ; at++) {
        found = zeros[at % 4] + i32(at);
        if found >= 3 { break; }
        passes++;
    }
    out[lane] = 10 * passes + found;
}
