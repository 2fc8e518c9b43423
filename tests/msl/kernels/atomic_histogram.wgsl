@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> bins: array<atomic<u32>>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    atomicAdd(&bins[x[i] % 16u], 1u);
    atomicMax(&bins[16], x[i]);
    atomicXor(&bins[17], x[i]);
    atomicAnd(&bins[18], ~(1u << (i % 8u)));
}
