// A leaky rectifier with a bias, over the first `params.n` elements.
struct Params { n: u32, slope: f32, bias: f32 }

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(64)
fn leaky(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i >= params.n { return; }
    let value = x[i];
    y[i] = select(params.slope * value, value + params.bias, value >= 0.0);
}
