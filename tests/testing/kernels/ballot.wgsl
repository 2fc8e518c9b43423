// How many values are odd, counted with one ballot for each subgroup.
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> count: atomic<u32>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(subgroup_invocation_id) lane: u32) {
    let votes = countOneBits(subgroupBallot((id.x < arrayLength(&x)) & (x[id.x] % 2 == 1)));
    if lane == 0 { atomicAdd(&count, votes.x + votes.y + votes.z + votes.w); }
}
