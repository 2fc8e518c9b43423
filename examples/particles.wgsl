// Particles that push each other apart, in six passes that share their bindings. A spatial hash sorts them
// into buckets, so that each meets only its neighbours. The device finds out how many buckets are occupied,
// and `push` runs over those with an indirect grid.
//
//! run: --in particles.position=rand:2000 --in particles.velocity=zeros --in dt=0.002 --out particles
//! run: --pass clear:1024 --pass count --pass reserve:1024 --pass scatter
//! run: --pass push:@work.groups --pass advance

const BUCKETS = 1024u;
const WIDTH = 64u;
override RADIUS = 0.02;  // of the push, and also the side of a cell
override STIFFNESS = 50.0;

struct Particle { position: vec2f, velocity: vec2f }
struct Bucket { count: atomic<u32>, start: u32 }
struct Work {
    groups: array<atomic<u32>, 3>,  // the grid of `push`
    occupied_count: atomic<u32>,
    reserved: atomic<u32>,
    occupied: array<u32, BUCKETS>,
}

@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(1) var<storage, read_write> sorted: array<u32>;  // the particles' indices, by bucket
@group(0) @binding(2) var<storage, read_write> buckets: array<Bucket, BUCKETS>;
@group(0) @binding(3) var<storage, read_write> work: Work;
@group(0) @binding(4) var<uniform> dt: f32;

fn cell_of(i: u32) -> vec2i {
    return vec2i(floor(particles[i].position / RADIUS));
}

fn bucket_of(cell: vec2i) -> u32 {
    return (u32(cell.x) + 61u * u32(cell.y)) % BUCKETS;
}

@compute @workgroup_size(WIDTH)
fn clear(@builtin(global_invocation_id) id: vec3u) {
    atomicStore(&buckets[id.x].count, 0u);
    if id.x < 3u { atomicStore(&work.groups[id.x], min(id.x, 1u)); }
    if id.x == 0u {
        atomicStore(&work.occupied_count, 0u);
        atomicStore(&work.reserved, 0u);
    }
}

@compute @workgroup_size(WIDTH)
fn count(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&particles) { atomicAdd(&buckets[bucket_of(cell_of(id.x))].count, 1u); }
}

// Gives each occupied bucket its run of `sorted`, and sets its count to zero for `scatter` to count again.
@compute @workgroup_size(WIDTH)
fn reserve(@builtin(global_invocation_id) id: vec3u) {
    let size = atomicExchange(&buckets[id.x].count, 0u);
    buckets[id.x].start = atomicAdd(&work.reserved, size);
    if size > 0u {
        let place = atomicAdd(&work.occupied_count, 1u);
        work.occupied[place] = id.x;
        atomicMax(&work.groups[0], place / WIDTH + 1u);
    }
}

@compute @workgroup_size(WIDTH)
fn scatter(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) { return; }
    let bucket = bucket_of(cell_of(id.x));
    sorted[buckets[bucket].start + atomicAdd(&buckets[bucket].count, 1u)] = id.x;
}

fn force_on(i: u32) -> vec2f {
    var force = vec2f();
    for (var around = 0; around < 9; around++) {
        // These nine cells have nine different buckets, so no neighbour counts twice.
        let bucket = bucket_of(cell_of(i) + vec2i(around % 3 - 1, around / 3 - 1));
        for (var n = 0u; n < atomicLoad(&buckets[bucket].count); n++) {
            let away = particles[i].position - particles[sorted[buckets[bucket].start + n]].position;
            force += away * max(1.0 - length(away) / RADIUS, 0.0);
        }
    }
    return force * STIFFNESS / RADIUS;
}

@compute @workgroup_size(WIDTH)
fn push(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= atomicLoad(&work.occupied_count) { return; }
    let bucket = work.occupied[id.x];
    for (var n = 0u; n < atomicLoad(&buckets[bucket].count); n++) {
        let i = sorted[buckets[bucket].start + n];
        particles[i].velocity += force_on(i) * dt;
    }
}

@compute @workgroup_size(WIDTH)
fn advance(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&particles) { particles[id.x].position += particles[id.x].velocity * dt; }
}
