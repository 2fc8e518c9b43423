@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> z: array<vec4i>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    let v = x[i] >> (i % 32u);
    y[i] = vec4u(countOneBits(v) + 64u * countLeadingZeros(v), reverseBits(v), insertBits(v, i, 5u, i % 20u), firstTrailingBit(v));
    let s = bitcast<i32>(x[i]);
    z[i] = vec4i(extractBits(s, 3u, i % 20u), countTrailingZeros(s), firstLeadingBit(vec2i(s, s >> 20u)));
}
