// The copy that `measure_bandwidth` times, one vector for each invocation, and the data that it moves.
// Defines: WORKGROUP_SIZE.

@group(0) @binding(0) var<storage, read> source: array<vec4u>;
@group(0) @binding(1) var<storage, read_write> sink: array<vec4u>;

// Some GPUs compress their memory, and would move zeros faster than real data.
@compute @workgroup_size(WORKGROUP_SIZE)
fn scramble(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&sink) {
        let mixed = (4u * id.x + vec4u(0u, 1u, 2u, 3u)) * 0x9e3779b9u;
        sink[id.x] = (mixed ^ (mixed >> vec4u(15u))) * 0x85ebca6bu;
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn copy(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&sink) {
        sink[id.x] = source[id.x];
    }
}
