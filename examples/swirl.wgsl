// Twists a picture around its centre. The sampler blends between texels, and decides what lies past the edges.
override turns = 0.6;

@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var dst: texture_storage_2d<rgba8unorm, write>;
@group(0) @binding(2) var blend: sampler;

//! run: --sampler mirror
@compute @workgroup_size(16, 16)
fn swirl(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= textureDimensions(dst)) { return; }
    let size = vec2f(textureDimensions(dst));
    let from_centre = vec2f(id.xy) + 0.5 - size / 2;
    let closeness = 1 - smoothstep(0, max(size.x, size.y) / 2, length(from_centre));
    let angle = radians(360 * turns) * closeness * closeness;
    let turned = mat2x2f(cos(angle), sin(angle), -sin(angle), cos(angle)) * from_centre;
    textureStore(dst, id.xy, textureSampleLevel(src, blend, turned / size + 0.5, 0));
}
