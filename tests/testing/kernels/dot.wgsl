// A dot product by one workgroup that strides over the arrays. Its terms cancel, and its order is not NumPy's.
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> total: f32;

var<workgroup> partial: array<f32, 32>;

@compute @workgroup_size(32)
fn product(@builtin(local_invocation_index) lane: u32) {
    var sum = 0.0;
    for (var i = lane; i < arrayLength(&a); i += 32) { sum += a[i] * b[i]; }
    partial[lane] = sum;
    workgroupBarrier();
    if lane == 0 {
        for (var other = 1u; other < 32; other++) { sum += partial[other]; }
        total = sum;
    }
}
