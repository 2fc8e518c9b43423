// The mean of each pixel and its four neighbours, through a tile. The picture's edge is repeated.
@group(0) @binding(0) var x: texture_2d<f32>;
@group(0) @binding(1) var y: texture_storage_2d<rgba8unorm, write>;
var<workgroup> tile: array<array<vec4f, 10>, 10>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u,
        @builtin(local_invocation_index) index: u32) {
    let size = textureDimensions(x);
    for (var k = index; k < 100; k += 64) {
        let at = vec2i(id.xy - local.xy + vec2(k % 10, k / 10)) - 1;
        tile[k / 10][k % 10] = textureLoad(x, clamp(at, vec2(0), vec2i(size) - 1), 0);
    }
    workgroupBarrier();
    let c = local.xy + 1;
    let sum = tile[c.y][c.x] + tile[c.y][c.x - 1] + tile[c.y][c.x + 1] + tile[c.y - 1][c.x] + tile[c.y + 1][c.x];
    if all(id.xy < size) { textureStore(y, id.xy, sum / 5); }
}
