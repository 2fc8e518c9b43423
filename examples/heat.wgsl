// One explicit step of heat diffusion on a plate, stored row by row. Cells on the edge stay as they are.
struct Plate { width: u32, height: u32, rate: f32 }

@group(0) @binding(0) var<storage, read> before: array<f32>;
@group(0) @binding(1) var<storage, read_write> after: array<f32>;
@group(0) @binding(2) var<uniform> plate: Plate;

//! run: --threads 4,3 --in before=rand --in plate.width=threads.x --in plate.height=threads.y
//! run: --in plate.rate=0.2 --swap before,after
@compute @workgroup_size(16, 16)
fn diffuse(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= plate.width || id.y >= plate.height { return; }
    let i = id.y * plate.width + id.x;
    var heat = before[i];
    if id.x > 0 && id.y > 0 && id.x + 1 < plate.width && id.y + 1 < plate.height {
        let around = before[i - 1] + before[i + 1] + before[i - plate.width] + before[i + plate.width];
        heat += plate.rate * (around - 4.0 * heat);
    }
    after[i] = heat;
}
