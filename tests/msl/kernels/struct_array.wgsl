struct Body { position: vec3f, mass: f32, velocity: vec3f, tag: u32, @align(32) spin: vec2f }

@group(0) @binding(0) var<storage, read_write> bodies: array<Body>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    var body = bodies[i];
    body.position += body.velocity * body.mass;
    body.velocity.y = length(body.position);
    bodies[i] = Body(body.position.zyx, 2.0, body.velocity, body.tag + 1u, -body.spin);
}
