// Stores or combines `values` into the places that `indices` picks along one axis of `goal`. All three may be
// strided. An index that is out of range is skipped. Each invocation takes ITEMS values in each of its rounds.
// Defines: those of indices.wgsl; RANK; ITEMS; BYTES, of an element; T, of the atomics; COMBINE, the atomic
// function, or STORES; POSITIONS, to take each index's position, counted from 1, for its value; ONLY_LATEST, to
// skip an index unless `latest` has its position; TALLIES, the size of a workgroup's own copy of a small goal, and
// then IDENTITY, which COMBINE ignores; SWEEPS, to go through the indices several times, each time for a part of a
// large goal that fits the cache.

#include "indices.wgsl"

const THREADS = 256u;
const SKIPPED = 0xffffffffu;

#if BYTES == 16
alias Word = vec4u;
#elif BYTES == 8
alias Word = vec2u;
#else
alias Word = u32;
#endif

struct Axis {
    side: u32,
    goal_stride: u32,
    index_stride: u32,
    value_stride: u32,
}

// Places count from the start of the bindings. A goal too large for one takes a launch for each part of its axis.
struct Params {
    axes: array<Axis, RANK>,
    firsts: vec4u,  // the places of the first goal, index, value and latest position
    position_shift: u32,  // from an index's place to its position
    size: u32,
    rounds: u32,
    picked_side: u32,
    picked_stride: u32,
    part_start: u32,
    part_size: u32,
    goal_start: u32,  // with `goal_size`, the range of places that may be written
    goal_size: u32,
    tiles: u32,  // the workgroups of one sweep
    sweep_size: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> goal: array<atomic<T>>;
@group(0) @binding(2) var<storage, read> indices: array<Index>;
@group(0) @binding(3) var<storage, read> values: array<Word>;
@group(0) @binding(4) var<storage, read> latest: array<u32>;

#if T == f32
alias Tally = u32;  // Workgroup memory has no float atomics.
#else
alias Tally = T;
#endif
#if TALLIES
var<workgroup> tallies: array<atomic<Tally>, TALLIES>;
#endif

struct Update {
    place: u32,
    value: Word,
}

// `part` has the start and the size of the indices to take.
fn update_of(element: u32, part: vec2u) -> Update {
    var rest = min(element, params.size - 1u);  // With no branch, the loads of all ITEMS are in flight together.
    var places = params.firsts.xyz;
    #for a in 1..RANK
    {
        let axis = params.axes[{{RANK - a}}];
        places += rest % axis.side * vec3u(axis.goal_stride, axis.index_stride, axis.value_stride);
        rest /= axis.side;
    }
    #endfor
    let axis = params.axes[0];
    places += rest * vec3u(axis.goal_stride, axis.index_stride, axis.value_stride);
#if POSITIONS
    let value = places.y + params.position_shift;
#elif BYTES >= 4
    let value = values[places.z];
#else
    let value = extractBits(values[places.z / {{4 / BYTES}}u], places.z % {{4 / BYTES}}u * {{8 * BYTES}}u, {{8 * BYTES}}u);
#endif
    let picked = from_front(widened(indices[places.y]), params.picked_side) - params.part_start;
    var wanted = element < params.size && picked - part.x < part.y;
#if ONLY_LATEST
    wanted = wanted && latest[params.firsts.w + picked] == places.y + params.position_shift;
#endif
    return Update(select(SKIPPED, places.x + picked * params.picked_stride, wanted), value);
}

fn apply(update: Update) {
    if update.place == SKIPPED {
        return;
    }
    let place = update.place;
#if TALLIES && T == f32
    var seen = atomicLoad(&tallies[place - params.goal_start]);
    loop {
        let sum = bitcast<u32>(bitcast<f32>(seen) + bitcast<f32>(update.value));
        let outcome = atomicCompareExchangeWeak(&tallies[place - params.goal_start], seen, sum);
        seen = outcome.old_value;
        if outcome.exchanged {
            break;
        }
    }
#elif TALLIES
    COMBINE(&tallies[place - params.goal_start], bitcast<T>(update.value));
#elif !STORES
    COMBINE(&goal[place], bitcast<T>(update.value));
#elif BYTES == 4
    atomicStore(&goal[place], update.value);
#elif BYTES > 4
    #for w in 0..BYTES / 4
    atomicStore(&goal[place * {{BYTES / 4}}u + {{w}}u], update.value[{{w}}]);
    #endfor
#else
    let shift = place % {{4 / BYTES}}u * {{8 * BYTES}}u;
    atomicAnd(&goal[place / {{4 / BYTES}}u], ~((update.value ^ {{(1 << 8 * BYTES) - 1}}u) << shift));
    atomicOr(&goal[place / {{4 / BYTES}}u], update.value << shift);
#endif
}

#if SWEEPS
// The part that a sweep takes of a tile's indices. If a few samples of them lie close together, the rest probably
// do too, and so need no help with the cache: then the first sweep takes them all.
fn swept_part(sweep: u32, tile: u32) -> vec2u {
    let count = params.rounds * ITEMS * THREADS;
    var samples = vec4u();
    #for k in 0..4
    let element{{k}} = min(tile * count + {{k}}u * (count / 4u), params.size - 1u);
    samples[{{k}}] = widened(indices[params.firsts.y + element{{k}} * params.axes[0].index_stride]).x;
    #endfor
    if all(max(samples, samples.yzwx) - min(samples, samples.yzwx) < vec4u(params.sweep_size / 4u)) {
        return vec2u(0u, select(0u, params.part_size, sweep == 0u));
    }
    let start = sweep * params.sweep_size;
    return vec2u(start, min(params.sweep_size, params.part_size - start));
}
#endif

@compute @workgroup_size(THREADS)
fn scatter(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
#if TALLIES
    for (var place = thread; place < params.goal_size; place += THREADS) {
        atomicStore(&tallies[place], Tally(IDENTITY));
    }
    workgroupBarrier();
#endif
#if SWEEPS
    let tile = group.x % params.tiles;
    let part = swept_part(group.x / params.tiles, tile);
#else
    let tile = group.x;
    let part = vec2u(0u, params.part_size);
#endif
    for (var turn = 0u; turn < params.rounds && part.y > 0u; turn++) {
        let first = (tile * params.rounds + turn) * ITEMS * THREADS + thread;
        #for k in 0..ITEMS
        let update{{k}} = update_of(first + {{k}}u * THREADS, part);
        #endfor
        #for k in 0..ITEMS
        apply(update{{k}});
        #endfor
    }
#if TALLIES
    workgroupBarrier();
    for (var place = thread; place < params.goal_size; place += THREADS) {
        let tally = atomicLoad(&tallies[place]);
        if tally != Tally(IDENTITY) {
            COMBINE(&goal[params.goal_start + place], bitcast<T>(tally));
        }
    }
#endif
}
