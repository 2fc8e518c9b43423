// The results are the same for every subgroup size.
enable subgroups;

@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<vec4u>;

var<workgroup> total: atomic<u32>;
var<workgroup> odd: atomic<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(subgroup_invocation_id) lane: u32) {
    let i = id.x;
    let sum = subgroupAdd(x[i]);
    let votes = countOneBits(subgroupBallot(x[i] % 2u == 1u));
    if lane == 0u {
        atomicAdd(&total, sum);
        atomicAdd(&odd, votes.x + votes.y);
    }
    workgroupBarrier();
    let own = subgroupInclusiveAdd(x[i]) - subgroupExclusiveAdd(x[i]);
    y[i] = vec4u(atomicLoad(&total), atomicLoad(&odd), own, subgroupShuffleXor(x[i], 1u));
}
