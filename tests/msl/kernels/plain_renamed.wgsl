// naga renames all of these, and gives `a_` and `a` names that do not say which is which.
@group(0) @binding(0) var<storage, read> a_: array<f32>;
@group(0) @binding(1) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read> a_1: array<f32>;
@group(0) @binding(3) var<storage, read> kernel: array<f32>;
@group(0) @binding(4) var<storage, read> größe: array<f32>;
@group(0) @binding(5) var<storage, read_write> step2: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    step2[i] = a[i] + 3.0 * a_1[i] + 9.0 * a_[i] + 27.0 * kernel[i] + 81.0 * größe[i];
}
