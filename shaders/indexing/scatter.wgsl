// Stores or combines `values` into the places that `indices` picks along one axis of `goal`. All three may be
// strided. An index that is out of range is skipped. Each invocation takes ITEMS values in each of its rounds.
// Defines: those of indices.wgsl; RANK; ITEMS; BYTES, of an element; T, of the atomics; COMBINE, the atomic
// function, or STORES, and then duplicate indices must have equal values; POSITIONS, to take each value's place
// for the value; TALLIES, the size of a workgroup's own copy of a small goal, and then IDENTITY, which COMBINE ignores.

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
    firsts: vec3u,  // the places of the first goal, index and value
    size: u32,
    rounds: u32,
    picked_side: u32,
    picked_stride: u32,
    part_start: u32,
    part_size: u32,
    goal_start: u32,  // with `goal_size`, the range of places that may be written
    goal_size: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> goal: array<atomic<T>>;
@group(0) @binding(2) var<storage, read> indices: array<Index>;
@group(0) @binding(3) var<storage, read> values: array<Word>;

#if TALLIES
var<workgroup> tallies: array<atomic<T>, TALLIES>;
#endif

struct Update {
    place: u32,
    value: Word,
}

fn update_of(element: u32) -> Update {
    var rest = min(element, params.size - 1u);  // With no branch, the loads of all ITEMS are in flight together.
    var places = params.firsts;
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
    let value = places.z;
#elif BYTES >= 4
    let value = values[places.z];
#else
    let value = extractBits(values[places.z / {{4 / BYTES}}u], places.z % {{4 / BYTES}}u * {{8 * BYTES}}u, {{8 * BYTES}}u);
#endif
    let picked = from_front(widened(indices[places.y]), params.picked_side) - params.part_start;
    let wanted = element < params.size && picked < params.part_size;
    return Update(select(SKIPPED, places.x + picked * params.picked_stride, wanted), value);
}

fn apply(update: Update) {
    if update.place == SKIPPED {
        return;
    }
    let place = update.place;
#if TALLIES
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

@compute @workgroup_size(THREADS)
fn scatter(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
#if TALLIES
    for (var place = thread; place < params.goal_size; place += THREADS) {
        atomicStore(&tallies[place], T(IDENTITY));
    }
    workgroupBarrier();
#endif
    for (var turn = 0u; turn < params.rounds; turn++) {
        let first = (group.x * params.rounds + turn) * ITEMS * THREADS + thread;
        #for k in 0..ITEMS
        let update{{k}} = update_of(first + {{k}}u * THREADS);
        #endfor
        #for k in 0..ITEMS
        apply(update{{k}});
        #endfor
    }
#if TALLIES
    workgroupBarrier();
    for (var place = thread; place < params.goal_size; place += THREADS) {
        let tally = atomicLoad(&tallies[place]);
        if tally != T(IDENTITY) {
            COMBINE(&goal[params.goal_start + place], tally);
        }
    }
#endif
}
