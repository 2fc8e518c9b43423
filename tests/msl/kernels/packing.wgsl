@group(0) @binding(0) var<storage, read> x: array<vec4f>;
@group(0) @binding(1) var<storage, read> n: array<u32>;
@group(0) @binding(2) var<storage, read_write> y: array<vec4u>;
@group(0) @binding(3) var<storage, read_write> z: array<vec4f>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    let bytes = unpack4xI8(n[i]);
    y[i] = vec4u(pack4x8unorm(x[i]) ^ pack4x8snorm(x[i]), pack2x16float(round(x[i].xy * 64.0)), pack4xI8Clamp(bytes * 2), dot4U8Packed(n[i], i));
    z[i] = unpack4x8snorm(n[i]) + vec4f(unpack2x16unorm(n[i]), unpack2x16float(n[i] & 0x3fff3fffu));
}
