// Each value, plus the square of its index modulo the length, as Bluestein's algorithm needs it.
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let n = arrayLength(&x);
    let i = id.x;
    if i >= n { return; }
    let square = (i * (i >> 8) % n * 256 + i * (i & 255)) % n;
    y[i] = x[i] + square;
}
