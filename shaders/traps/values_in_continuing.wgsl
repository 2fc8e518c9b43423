// naga's MSL and GLSL work a `let` out afresh in `continuing`, and naga refuses to shadow one there.
// Gives: [1, 3, 5, 0]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(1)
fn main() {
    var i = out[0];
    loop {
        let twice = i * 2;
        let cell = &out[i];
        continuing {
            i++;
            let twice = twice + 1;
            *cell = twice;
            break if twice > 4;
        }
    }
}
