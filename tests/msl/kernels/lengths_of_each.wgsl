// Used in the opposite order to their numbers, with one binding that is named but never touched.
@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@group(0) @binding(1) var<storage, read> a: array<vec2f>;
@group(0) @binding(2) var<storage, read> idle: array<vec4u>;
@group(0) @binding(3) var<storage, read> b: array<vec3f>;
@group(0) @binding(4) var<storage, read> absent: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    let b_length = arrayLength(&b);
    let unread = &idle;
    y[i] = b_length + 1000u * arrayLength(&a) + 1000000u * arrayLength(&y);
}
