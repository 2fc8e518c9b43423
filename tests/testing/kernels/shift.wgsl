// The picture, moved left by half a pixel with a linear sampler.
@group(0) @binding(0) var x: texture_2d<f32>;
@group(0) @binding(1) var linear: sampler;
@group(0) @binding(2) var y: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(y);
    if any(id.xy >= size) { return; }
    let at = (vec2f(id.xy) + vec2(1.0, 0.5)) / vec2f(size);
    textureStore(y, id.xy, textureSampleLevel(x, linear, at, 0));
}
