// naga lays workgroup bools one byte apart, and NVIDIA's driver then mixes up neighbours.
// Gives: [1, 0, 0, 1]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;
var<workgroup> flags: array<bool, 4>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) lane: u32) {
    flags[lane] = lane % 3 == 0;
    workgroupBarrier();
    out[lane] = i32(flags[3 - lane]);
}
