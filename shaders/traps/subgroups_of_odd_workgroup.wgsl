// Mesa 22 rounds `num_subgroups` down.
// Gives: [1, 0, 0, 0]
enable subgroups;
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(17)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(subgroup_id) id: u32, @builtin(num_subgroups) count: u32) {
    if lane == 16 { out[0] = i32(id < count); }
}
