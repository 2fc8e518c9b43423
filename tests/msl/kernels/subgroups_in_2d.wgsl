enable subgroups;

@group(0) @binding(0) var<storage, read_write> y: array<vec4u>;

@compute @workgroup_size(16, 4)
fn main(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(local_invocation_id) local: vec3u,
    @builtin(subgroup_invocation_id) lane: u32,
) {
    var odd_lanes_agree = 0u;
    if lane % 2u == 1u {
        odd_lanes_agree = u32(subgroupAll(lane % 2u == 1u));
    }
    y[id.y * 32u + id.x] = vec4u(local.xy, odd_lanes_agree, subgroupMin(lane));
}
