// Cumulative sums of the rows of a flat array, in one pass. Each workgroup takes one tile, which may hold
// many rows or a part of one. The tile stays in registers as vectors, and only the vectors' totals go through
// workgroup memory, where each invocation sums a run of ITEMS of them.
// Defines: those of operation.wgsl; ITEMS, odd so that runs start in different banks; MANY_ROWS; ALIGNED, if the source is whole
// vectors; INITIAL, if each row of the result starts with NOTHING; CHAINED, if rows cross tiles, and then those
// of look_back.wgsl.

#include "operation.wgsl"

const THREADS = 256u;
const RUN = 4u * ITEMS;
const TILE = THREADS * RUN;

alias Vector = vec4<T>;
alias Vectors = array<Vector, ITEMS>;

// Positions count the elements of the whole result, of which a launch may see only a window.
struct Params {
    size: u32,
    row_length: u32,
    tile_size: u32,
    first_tile: u32,
    tiles: u32,
    source_start: u32,
    result_start: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
#if ALIGNED
@group(0) @binding(1) var<storage, read> source: array<Vector>;
#else
@group(0) @binding(1) var<storage, read> source: array<T>;
#endif
@group(0) @binding(2) var<storage, read_write> result: array<Vector>;

var<workgroup> totals: array<T, THREADS * ITEMS>;
var<workgroup> run_sums: array<T, THREADS>;

#if CHAINED
#include "look_back.wgsl"
#endif

// A place is a position in a row.
fn place_at(position: u32) -> u32 {
#if MANY_ROWS
    return position % params.row_length;
#else
    return position;
#endif
}

// The place that lies `step` further on, with no division for each element.
fn advance(place: u32, step: u32) -> u32 {
#if MANY_ROWS
    let next = place + step % params.row_length;
    return select(next, next - params.row_length, next >= params.row_length);
#else
    return place + step;
#endif
}

// `sum` if the row at `place` reaches `distance` back, and otherwise nothing.
fn within_row(sum: T, place: u32, distance: u32) -> T {
#if MANY_ROWS
    return select(NOTHING, sum, place >= distance);
#else
    return sum;
#endif
}

// Past the end something is read again, which spares a branch for each load and reaches no result.
#if ALIGNED
fn vector_at(position: u32) -> Vector {
    return source[(min(position, params.size - 4u) - params.source_start) / 4u];
}
#else
fn element_at(position: u32) -> T {
    #if INITIAL
    let row = position / params.row_length;
    if position == row * params.row_length {
        return NOTHING;
    }
    return source[position - row - 1u - params.source_start];
    #else
    return source[position - params.source_start];
    #endif
}

fn vector_at(position: u32) -> Vector {
    let at = min(position + vec4u(0u, 1u, 2u, 3u), vec4u(params.size - 1u));
    return Vector(element_at(at.x), element_at(at.y), element_at(at.z), element_at(at.w));
}
#endif

fn scan_vector(vector: Vector, place: u32) -> Vector {
    var sums = vector;
    #for i in 1..4
    sums[{{i}}] = joined(sums[{{i}}], within_row(sums[{{i - 1}}], advance(place, {{i}}u), 1u));
    #endfor
    return sums;
}

// Loads a tile and scans each vector. Leaves in `run_sums` the tile's own cumulative sum at the end of each run.
fn stage(vectors: ptr<function, Vectors>, tile: u32, thread: u32) {
    let start = tile * params.tile_size;
    #for k in 0..ITEMS
    (*vectors)[{{k}}] = vector_at(start + min(4u * (thread + {{k}}u * THREADS), params.tile_size - 4u));
    #endfor
    var place = place_at(start + 4u * thread);
    #for k in 0..ITEMS
    (*vectors)[{{k}}] = scan_vector((*vectors)[{{k}}], place);
    totals[thread + {{k}}u * THREADS] = (*vectors)[{{k}}].w;
    place = advance(place, 4u * THREADS);
    #endfor
    workgroupBarrier();

    let last_place = place_at(start + thread * RUN + RUN - 1u);
    var sum = NOTHING;
    #for k in 0..ITEMS
    sum = joined(sum, within_row(totals[thread * ITEMS + {{k}}u], last_place, {{4 * (ITEMS - 1 - k)}}u));
    #endfor

    // Each round reaches four times as far back, but never into an earlier row.
    let reach = min(thread, last_place / RUN);
    run_sums[thread] = sum;
    #for round in 0..4
    workgroupBarrier();
    #for step in 1..4
    if reach >= {{step << 2 * round}}u {
        sum = joined(sum, run_sums[thread - {{step << 2 * round}}u]);
    }
    #endfor
    workgroupBarrier();
    run_sums[thread] = sum;
    #endfor
    workgroupBarrier();
}

// Replaces each total with the sum of its row before that vector.
// `carry` is the sum of the part of the tile's first row that lies in earlier tiles.
fn spread_sums(tile: u32, thread: u32, carry: T) {
    var place = place_at(tile * params.tile_size + thread * RUN);
    var before_run = NOTHING;
    if thread > 0u {
        before_run = run_sums[thread - 1u];
    }
    before_run = joined(before_run, within_row(carry, place, thread * RUN + 1u));
    var sum = NOTHING;
    #for k in 0..ITEMS
    let total{{k}} = totals[thread * ITEMS + {{k}}u];
    totals[thread * ITEMS + {{k}}u] = joined(within_row(before_run, place, {{4 * k + 1}}u), sum);
    sum = joined(within_row(sum, advance(place, 3u), 4u), total{{k}});
    place = advance(place, 4u);
    #endfor
    workgroupBarrier();
}

// The last vector may run past the result, into the padding of its allocation.
fn finish(vectors: ptr<function, Vectors>, tile: u32, thread: u32, carry: T) {
    spread_sums(tile, thread, carry);
    let start = tile * params.tile_size;
    let count = min(params.tile_size, params.size - start);
    var place = place_at(start + 4u * thread);
    #for k in 0..ITEMS
    {
        let index = thread + {{k}}u * THREADS;
        var sums = (*vectors)[{{k}}];
        let before = totals[index];
        #for i in 0..4
        sums[{{i}}] = joined(sums[{{i}}], within_row(before, advance(place, {{i}}u), {{i + 1}}u));
        #endfor
        if 4u * index < count {
            result[(start - params.result_start) / 4u + index] = sums;
        }
        place = advance(place, 4u * THREADS);
    }
    #endfor
}

@compute @workgroup_size(THREADS)
fn scan_rows(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    var vectors: Vectors;
#if CHAINED
    // A workgroup that tires of waiting for an earlier tile does that tile's sums itself, then starts again.
    let own = take_ticket(thread);
    var tile = own;
    var carry = NOTHING;
    loop {
        stage(&vectors, tile, thread);
        let found = look_back(tile, thread);
        carry = found.sum;
        if found.late_tile == NO_TILE && tile == own {
            break;
        }
        tile = select(found.late_tile, own, found.late_tile == NO_TILE);
    }
    finish(&vectors, own, thread, carry);
#else
    stage(&vectors, params.first_tile + group.x, thread);
    finish(&vectors, params.first_tile + group.x, thread, NOTHING);
#endif
}
