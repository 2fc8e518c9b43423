@group(0) @binding(0) var<storage, read_write> y: array<vec2i>;
@group(0) @binding(1) var<uniform> offset: vec2i;

var<workgroup> seen: u32;

fn store(i: u32) { y[i] += offset + i32(seen); }
fn count() -> u32 { return arrayLength(&y); }

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i < count() - 3u { store(i); }
}
