@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    var total = 0.0;
    for (var k = 0u; k < i % 9u; k++) {
        var fresh: f32;
        if k == 2u { continue; }
        switch k % 3u {
            case 0u, 1u: { fresh += x[k]; }
            default: { fresh -= 2.0; }
        }
        total += fresh;
    }
    loop {
        total *= 2.0;
        continuing { break if abs(total) > 50.0 || total == 0.0; }
    }
    y[i] = total;
}
