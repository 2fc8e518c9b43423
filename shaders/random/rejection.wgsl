// Gamma, binomial and Poisson values, which take a varying number of random words. Each invocation draws one
// element from a stream of its own. Every loop has a bound, so that no parameter can hang the device.
// Defines: those of philox.wgsl; KIND (log_gamma, binomial or poisson).

#include "philox.wgsl"

// Each try is accepted 95 times in 100.
const MAX_TRIES = 16;
// A count this small is drawn trial by trial. A larger one at least halves with each split.
const FEW = 16u;
const MAX_SPLITS = 32;

struct Params {
    first: u32,
    count: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> result: array<u32>;
@group(0) @binding(2) var<storage, read> state: State;
@group(0) @binding(3) var<storage, read> parameters: array<f32>;
@group(0) @binding(4) var<storage, read> trials: array<i32>;

var<private> stream: vec2u;

fn next_words() -> vec4u {
    stream.y++;
    return philox(vec4u(stream, state.draw), state.key);
}

// Never 0 or 1.
fn open_uniform(word: u32) -> f32 {
    return f32((word >> 8u) | 1u) * 0x1p-24f;
}

// Marsaglia and Tsang's method (2000), for a shape of 1 or more.
fn gamma(shape: f32) -> f32 {
    let d = shape - 1.0 / 3.0;
    for (var tries = 0; tries < MAX_TRIES; tries++) {
        let bits = next_words();
        let x = normals(bits).x;
        let t = x * inverseSqrt(9.0 * d);
        let cube = (1.0 + t) * (1.0 + t) * (1.0 + t);
        // The terms of the bound cancel for a small t, so there it is taken from its series.
        let series = -x * x * t * t * (1.0 / 12.0 - t * (1.0 / 15.0 - t / 18.0));
        let bound = select(0.5 * x * x + d * (1.0 - cube + log(max(cube, 0x1p-100f))), series, abs(t) < 0.05);
        if t > -1.0 && log(open_uniform(bits.z)) < bound {
            return d * cube;
        }
    }
    return d;
}

// The median of n uniform values is a beta value. Its side of `chance` settles half of the trials at once.
fn binomial(all_trials: u32, first_chance: f32) -> u32 {
    var left = all_trials;
    var chance = first_chance;
    var successes = 0u;
    for (var splits = 0; splits < MAX_SPLITS && left > FEW; splits++) {
        let rank = left / 2u + 1u;
        let below = gamma(f32(rank));
        let median = below / (below + gamma(f32(left + 1u - rank)));
        if median < chance {
            successes += rank;
            left -= rank;
            chance = (chance - median) / (1.0 - median);
        } else {
            left = rank - 1u;
            chance /= median;
        }
    }
    for (var trial = 0u; trial < left; trial += 4u) {
        let hits = (vec4f(next_words() >> vec4u(8u)) * 0x1p-24f < vec4f(chance)) & (vec4u(0u, 1u, 2u, 3u) < vec4u(left - trial));
        successes += dot(vec4u(hits), vec4u(1u));
    }
    return successes;
}

// Events come at exponential intervals, so the time of the nth is a gamma value.
fn poisson(mean: f32) -> u32 {
    var time = mean;
    var events = 0u;
    for (var splits = 0; splits < MAX_SPLITS && time > f32(FEW); splits++) {
        let many = u32(0.875 * time);
        let taken = gamma(f32(many));
        if taken >= time {
            return events + binomial(many - 1u, time / taken);
        }
        events += many;
        time -= taken;
    }
    for (var tries = 0u; tries < 8u * FEW; tries++) {
        time += log(open_uniform(next_words().x));
        if time <= 0.0 {
            break;
        }
        events++;
    }
    return events;
}

@compute @workgroup_size(256)
fn draw(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= params.count {
        return;
    }
    stream = vec2u(params.first + id.x, 0u);
    let parameter = parameters[id.x];
#if KIND == log_gamma
    // A small shape gives values that float32 cannot hold, and their ratios still matter.
    let scaling = select(0.0, log(open_uniform(next_words().x)) / max(parameter, 1e-30), parameter < 1.0);
    result[id.x] = bitcast<u32>(log(gamma(parameter + f32(parameter < 1.0))) + scaling);
#elif KIND == binomial
    result[id.x] = binomial(u32(max(trials[id.x], 0)), parameter);
#else
    result[id.x] = poisson(min(parameter, 2e9));
#endif
}
