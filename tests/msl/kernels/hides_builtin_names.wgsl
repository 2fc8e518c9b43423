@group(0) @binding(0) var<storage, read> bitcast: array<i32>;
@group(0) @binding(1) var<storage, read_write> uniform: array<i32>;

var<workgroup> atomic: array<i32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    atomic[id.x % 64u] += bitcast[id.x];
    workgroupBarrier();
    uniform[id.x] = atomic[(id.x + 9u) % 64u];
}
