struct Where {
    @builtin(local_invocation_id) local: vec3u,
    @builtin(workgroup_id) group: vec3u,
}

@group(0) @binding(0) var<storage, read_write> y: array<array<vec3u, 4>>;

@compute @workgroup_size(8, 4, 2)
fn main(
    at: Where,
    @builtin(global_invocation_id) id: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    y[at.group.x * 64u + lane] = array(at.local, at.group, id, groups);
}
