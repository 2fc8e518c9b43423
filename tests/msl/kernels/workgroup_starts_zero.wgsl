struct Cell { flag: bool, hits: atomic<u32>, at: vec3f }

@group(0) @binding(0) var<storage, read_write> y: array<vec4u>;

var<workgroup> small: u32;
var<workgroup> cells: array<Cell, 5>;
var<workgroup> odd: array<u32, 7>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let i = id.x;
    atomicAdd(&cells[lane % 5u].hits, 1u);
    workgroupBarrier();
    let cell = &cells[lane % 5u];
    y[i] = vec4u(odd[lane % 7u] + small, atomicLoad(&(*cell).hits), u32((*cell).flag), u32((*cell).at.z));
}
