// Adds one to each element.
//! run: --in input=1,2,3,4

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> output: array<f32>;

@compute @workgroup_size(256)
fn add_one(@builtin(global_invocation_id) id: vec3u) {
    // The grid is rounded up to whole workgroups, so the last one has threads to spare.
    if id.x < arrayLength(&output) {
        output[id.x] = input[id.x] + 1.0;
    }
}
