// Draws the Mandelbrot set, one thread for each pixel.
//   metalwgsl run examples/mandelbrot.wgsl --out pixels=mandelbrot.png
// To zoom, add: --in view.centre=-0.7453,0.1127 --in view.span=0.01 --set MAX_ITERATIONS=1000
//! run: --threads 960,640 --in view.size=threads.x,threads.y --in view.centre=-0.7,0 --in view.span=3.6

struct View {
    size: vec2u,
    centre: vec2f,
    span: f32,  // the picture's width in the complex plane
}

override MAX_ITERATIONS = 256u;
const ESCAPE_RADIUS = 16.0;

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(1) var<storage, read_write> pixels: array<u32>;

fn colour_of(c: vec2f) -> vec3f {
    var z = vec2f();
    for (var i = 0u; i < MAX_ITERATIONS; i++) {
        z = vec2f(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
        if dot(z, z) > ESCAPE_RADIUS * ESCAPE_RADIUS {
            // How far the point overshot gives a fraction of an iteration, which smooths the bands away.
            let iterations = f32(i) + 4.0 - log2(log2(dot(z, z)));
            return 0.5 + 0.5 * cos(sqrt(max(iterations, 0.0)) + vec3f(2.0, 2.6, 3.2));
        }
    }
    return vec3f();
}

@compute @workgroup_size(16, 16)
fn mandelbrot(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= view.size) {
        return;
    }
    let from_centre = (vec2f(id.xy) + 0.5 - vec2f(view.size) / 2.0) * view.span / f32(view.size.x);
    let colour = colour_of(view.centre + from_centre * vec2f(1.0, -1.0));
    pixels[id.y * view.size.x + id.x] = pack4x8unorm(vec4f(colour, 1.0));
}
