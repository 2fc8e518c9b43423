// One step of gravity between all pairs of bodies. One thread moves one body. A workgroup loads the
// others a tile at a time, so that each is read from memory once for the whole workgroup.
//! run: --in bodies=randn:1024 --in bodies.mass=0.001 --in params.dt=0.01 --in params.softening=0.1
//! run: --swap bodies,moved

struct Body {
    position: vec3f,
    mass: f32,
    velocity: vec3f,
}

struct Params {
    dt: f32,
    softening: f32,  // above zero: it keeps close encounters, and a body's pull on itself, finite
}

const TILE = 128u;

// Other threads still need the old positions, so the new ones go to a second buffer.
@group(0) @binding(0) var<storage, read> bodies: array<Body>;
@group(0) @binding(1) var<storage, read_write> moved: array<Body>;
@group(0) @binding(2) var<uniform> params: Params;

var<workgroup> tile: array<vec4f, TILE>;

@compute @workgroup_size(TILE)
fn advance(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let count = arrayLength(&bodies);
    // Spare threads cannot return early, because the others wait for them at the barriers.
    var body = bodies[min(id.x, count - 1)];
    var acceleration = vec3f();

    for (var first = 0u; first < count; first += TILE) {
        let other = bodies[min(first + lane, count - 1)];
        tile[lane] = vec4f(other.position, select(0.0, other.mass, first + lane < count));
        workgroupBarrier();
        for (var k = 0u; k < TILE; k++) {
            let offset = tile[k].xyz - body.position;
            let nearness = inverseSqrt(dot(offset, offset) + params.softening * params.softening);
            acceleration += offset * (tile[k].w * nearness * nearness * nearness);
        }
        workgroupBarrier();
    }

    body.velocity += acceleration * params.dt;
    body.position += body.velocity * params.dt;
    if id.x < count {
        moved[id.x] = body;
    }
}
