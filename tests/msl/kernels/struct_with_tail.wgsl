struct Path { scale: f32, length: u32, points: array<vec3f> }

@group(0) @binding(0) var<storage, read_write> path: Path;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    path.points[i] *= path.scale;
    if i == 0u { path.length = arrayLength(&path.points); }
}
