// A Gaussian blur, one thread for each pixel. The picture's size fills `size` and the grid.
//   metalwgsl run examples/blur.wgsl --in image=photo.jpg --out blurred=soft.png --set SIGMA=4

override SIGMA = 2.0;
override RADIUS = i32(ceil(3.0 * SIGMA));

@group(0) @binding(0) var<storage, read> image: array<u32>;
@group(0) @binding(1) var<storage, read_write> blurred: array<u32>;
@group(0) @binding(2) var<uniform> size: vec2i;

@compute @workgroup_size(16, 16)
fn blur(@builtin(global_invocation_id) id: vec3u) {
    let centre = vec2i(id.xy);
    if any(centre >= size) {
        return;
    }
    var sum = vec4f();
    var total_weight = 0.0;
    for (var dy = -RADIUS; dy <= RADIUS; dy++) {
        for (var dx = -RADIUS; dx <= RADIUS; dx++) {
            let at = clamp(centre + vec2i(dx, dy), vec2i(), size - 1);  // The edge repeats outwards.
            let weight = exp(-f32(dx * dx + dy * dy) / (2.0 * SIGMA * SIGMA));
            sum += weight * unpack4x8unorm(image[at.y * size.x + at.x]);
            total_weight += weight;
        }
    }
    blurred[centre.y * size.x + centre.x] = pack4x8unorm(sum / total_weight);
}
