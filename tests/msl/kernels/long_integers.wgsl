@group(0) @binding(0) var<storage, read> x: array<i64>;
@group(0) @binding(1) var<storage, read_write> y: array<vec2<u64>>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    let v = bitcast<u64>(x[i]);
    y[i] = vec2(v * 6364136223846793005lu + (v >> 33u), u64(max(x[i], -5li) / 3li) << (i % 64u));
}
