// Gray and Scott's reaction of two chemicals, which grows coral from a few seeds. The edges wrap around.
// Red holds how much of the food has been eaten, and green how much of the eater there is.
override feed = 0.0545;
override kill = 0.062;

@group(0) @binding(0) var before: texture_2d<f32>;
@group(0) @binding(1) var after: texture_storage_2d<rgba32float, write>;
@group(0) @binding(2) var picture: texture_storage_2d<rgba8unorm, write>;

fn amounts(at: vec2i) -> vec2f {
    let size = vec2i(textureDimensions(before));
    let stored = textureLoad(before, (at + size) % size, 0);
    return vec2(1 - stored.r, stored.g);
}

// The eater starts in a few scattered squares.
fn is_seed(at: vec2u) -> bool {
    let cell = at / 8;
    return (cell.x * cell.x * 7 + cell.y * cell.y * cell.y * 13 + cell.x * cell.y) % 97 == 11;
}

//! run: --threads 256,192 --in before=zeros --steps 3000 --swap before,after --out picture
@compute @workgroup_size(16, 16)
fn react(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= textureDimensions(after)) { return; }
    let at = vec2i(id.xy);
    let here = amounts(at);
    let sides = amounts(at + vec2(1, 0)) + amounts(at - vec2(1, 0))
        + amounts(at + vec2(0, 1)) + amounts(at - vec2(0, 1));
    let corners = amounts(at + 1) + amounts(at - 1)
        + amounts(at + vec2(1, -1)) + amounts(at - vec2(1, -1));
    let spread = (0.2 * sides + 0.05 * corners - here) * vec2(1, 0.5);
    let eaten = here.x * here.y * here.y;
    var next = here + spread + vec2(feed * (1 - here.x) - eaten, eaten - (feed + kill) * here.y);
    if here.y == 0 && is_seed(id.xy) { next.y = 0.5; }

    textureStore(after, at, vec4(1 - next.x, next.y, 0, 1));
    let colour = mix(vec3(0.02, 0.1, 0.2), vec3(1, 0.55, 0.4), smoothstep(0.05, 0.32, next.y));
    textureStore(picture, at, vec4(colour, 1));
}
