// Cumulative sums of the rows of a flat array, in one pass. Each workgroup takes one tile, which may hold
// many rows or a part of one, and each invocation sums a run of ITEMS elements.
// Defines: T; ITEMS, odd so that runs start in different banks; INITIAL, if each row of the result starts
// with a zero; CHAINED, if rows cross tiles, and then those of look_back.wgsl.

const THREADS = 256u;
const TILE = THREADS * ITEMS;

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
@group(0) @binding(1) var<storage, read> source: array<T>;
@group(0) @binding(2) var<storage, read_write> result: array<T>;

var<workgroup> staged: array<T, TILE>;
var<workgroup> run_sums: array<T, THREADS>;

#if CHAINED
#include "look_back.wgsl"
#endif

fn element(position: u32) -> T {
#if INITIAL
    let row = position / params.row_length;
    if position == row * params.row_length {
        return T();
    }
    return source[position - row - 1u - params.source_start];
#else
    return source[position - params.source_start];
#endif
}

fn elements_in(tile: u32) -> u32 {
    return min(params.tile_size, params.size - tile * params.tile_size);
}

// Where in its row this invocation's run starts.
fn place_of(tile: u32, thread: u32) -> u32 {
    return (tile * params.tile_size + thread * ITEMS) % params.row_length;
}

// Loads a tile, and leaves in `run_sums` the tile's own cumulative sum at the end of each run.
fn stage(tile: u32, thread: u32) {
    let start = tile * params.tile_size;
    let last = elements_in(tile) - 1u;
    // Past the end the last element repeats, which spares a branch for each load and reaches no result.
    #for k in 0..ITEMS
    let loaded{{k}} = element(start + min(thread + {{k}}u * THREADS, last));
    #endfor
    #for k in 0..ITEMS
    staged[thread + {{k}}u * THREADS] = loaded{{k}};
    #endfor
    workgroupBarrier();

    let place = place_of(tile, thread);
    let place_of_last = (place + ITEMS - 1u) % params.row_length;
    var sum = T();
    #for k in 0..ITEMS
    sum += select(T(), staged[thread * ITEMS + {{k}}u], place_of_last >= {{ITEMS - 1 - k}}u);
    #endfor

    // Each round reaches four times as far back, but never into an earlier row.
    let reach = min(thread, place_of_last / ITEMS);
    run_sums[thread] = sum;
    #for round in 0..4
    workgroupBarrier();
    #for step in 1..4
    if reach >= {{step << 2 * round}}u {
        sum += run_sums[thread - {{step << 2 * round}}u];
    }
    #endfor
    workgroupBarrier();
    run_sums[thread] = sum;
    #endfor
    workgroupBarrier();
}

// `carry` is the sum of the part of the tile's first row that lies in earlier tiles.
fn finish(tile: u32, thread: u32, carry: T) {
    let place = place_of(tile, thread);
    var before = T();
    if place > 0u && thread > 0u {
        before = run_sums[thread - 1u];
    }
    if place > thread * ITEMS {
        before += carry;
    }
    var next_row = params.row_length - place;
    var sum = T();
    #for k in 0..ITEMS
    if next_row == {{k}}u {
        next_row += params.row_length;
        before = T();
        sum = T();
    }
    sum += staged[thread * ITEMS + {{k}}u];
    staged[thread * ITEMS + {{k}}u] = before + sum;
    #endfor
    workgroupBarrier();

    let start = tile * params.tile_size - params.result_start;
    let count = elements_in(tile);
    #for k in 0..ITEMS
    if thread + {{k}}u * THREADS < count {
        result[start + thread + {{k}}u * THREADS] = staged[thread + {{k}}u * THREADS];
    }
    #endfor
}

@compute @workgroup_size(THREADS)
fn scan_rows(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
#if CHAINED
    // A workgroup that tires of waiting for an earlier tile does that tile's sums itself, then starts again.
    let own = take_ticket(thread);
    var tile = own;
    var carry = T();
    loop {
        stage(tile, thread);
        let found = look_back(tile, thread);
        carry = found.sum;
        if found.late_tile == NO_TILE && tile == own {
            break;
        }
        tile = select(found.late_tile, own, found.late_tile == NO_TILE);
    }
    finish(own, thread, carry);
#else
    stage(params.first_tile + group.x, thread);
    finish(params.first_tile + group.x, thread, T());
#endif
}
