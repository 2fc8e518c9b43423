// Moves living particles in place, in a field that is linear in position, and ages them.
struct Particle { position: vec3f, life: i32, velocity: vec3f, charge: f32 }
struct World { field: mat3x3f, gravity: vec3f, dt: f32 }

@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(1) var<uniform> world: World;

@compute @workgroup_size(64)
fn advance(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) { return; }
    var p = particles[id.x];
    if p.life > 0 {
        let force = world.gravity + p.charge * (world.field * p.position);
        p.velocity += force * world.dt;
        p.position += p.velocity * world.dt;
        p.life -= 1;
    }
    particles[id.x] = p;
}
