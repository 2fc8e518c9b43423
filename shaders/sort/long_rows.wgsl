// One pass of a radix sort of rows that span several tiles. `count` tallies each tile's digits; the cumulative
// sum of those, by digit and then by tile, tells `scatter` where they go. No workgroup waits for another.
// Defines: those of keys.wgsl and rank.wgsl; WRITES_KEYS; WRITES_INDICES; READS_INDICES, unless
// this pass is the first; FEW_TILES, if `ends` has the plain counts, which each workgroup then sums itself.

// Positions count from the first row in hand. A row too long for one binding takes a launch for each pair of
// a source window and a result window.
struct Params {
    row_length: u32,
    row_tiles: u32,
    first_tile: u32,
    source_start: u32,
    indices_start: u32,
    result_start: u32,
    result_size: u32,
    result_skip: u32,
    flip: u32,
    shift: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> keys: array<u32>;
@group(0) @binding(2) var<storage, read> indices: array<u32>;
@group(0) @binding(3) var<storage, read_write> counts: array<u32>;
@group(0) @binding(4) var<storage, read> ends: array<u32>;
@group(0) @binding(5) var<storage, read_write> sorted_keys: array<u32>;
@group(0) @binding(6) var<storage, read_write> sorted_indices: array<u32>;

#include "keys.wgsl"
#include "rank.wgsl"

var<workgroup> tally: array<atomic<u32>, DIGITS>;

struct Tile {
    row_start: u32,
    place: u32,  // of its first key in the row
    size: u32,
    number: u32,  // in the row
    counter: u32,  // the index in `counts` and `ends` for the invocation's digit
}

fn tile_of(group: u32, thread: u32) -> Tile {
    let row = (params.first_tile + group) / params.row_tiles;
    let number = (params.first_tile + group) % params.row_tiles;
    let place = number * TILE;
#if FEW_TILES
    let counter = (params.first_tile + group) * DIGITS + thread;
#else
    let counter = (row * DIGITS + thread) * params.row_tiles + number;
#endif
    return Tile(row * params.row_length, place, min(TILE, params.row_length - place), number, counter);
}

// Where the tile's keys with the digit `thread` end in the sorted row.
fn end_of_digit(tile: Tile, thread: u32) -> u32 {
#if FEW_TILES
    let first = tile.counter - tile.number * DIGITS;
    var total = 0u;
    var later = 0u;
    for (var other = 0u; other < params.row_tiles; other += 8u) {
        #for k in 0..8
        let count{{k}} = ends[first + min(other + {{k}}u, params.row_tiles - 1u) * DIGITS];
        #endfor
        #for k in 0..8
        if other + {{k}}u < params.row_tiles {
            total += count{{k}};
            later += select(0u, count{{k}}, other + {{k}}u > tile.number);
        }
        #endfor
    }
    let end = scan_digits(total, thread) - later;
    workgroupBarrier();
    return end;
#else
    return ends[tile.counter];
#endif
}

@compute @workgroup_size(THREADS)
fn count(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = tile_of(group.x, thread);
    let start = tile.row_start + tile.place - params.source_start;
    #for k in 0..ITEMS
    let key{{k}} = keys[start + min(thread + {{k}}u * THREADS, tile.size - 1u)];
    #endfor
    atomicStore(&tally[thread], 0u);
    workgroupBarrier();
    #for k in 0..ITEMS
    if thread + {{k}}u * THREADS < tile.size {
        atomicAdd(&tally[digit_of(key{{k}}, params.shift)], 1u);
    }
    #endfor
    workgroupBarrier();
    counts[tile.counter] = atomicLoad(&tally[thread]);
}

// The tile is sorted in workgroup memory first, so that neighbours write to neighbouring places.
@compute @workgroup_size(THREADS)
fn scatter(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = tile_of(group.x, thread);
    let start = tile.row_start + tile.place;
    let end_in_row = end_of_digit(tile, thread);
    var values: Items;
    var slots: Items;
    #for k in 0..ITEMS
    values[{{k}}] = keys[start - params.source_start + min(slot_of(thread, {{k}}u), tile.size - 1u)];
    #endfor
    // What lies past the end takes the last digit, and so stays past the end.
    #for k in 0..ITEMS
    slots[{{k}}] = select(DIGITS - 1u, digit_of(values[{{k}}], params.shift), slot_of(thread, {{k}}u) < tile.size);
    #endfor
    let end_in_tile = min(rank(&slots, thread), tile.size);
    store(TILE + thread, tile.row_start + end_in_row - end_in_tile - params.result_start);
    spread(&values, &slots);

#if READS_INDICES
    #for k in 0..ITEMS
    values[{{k}}] = indices[start - params.indices_start + min(slot_of(thread, {{k}}u), tile.size - 1u)];
    #endfor
#elif WRITES_INDICES
    #for k in 0..ITEMS
    values[{{k}}] = tile.place + slot_of(thread, {{k}}u);
    #endfor
#endif

    #for k in 0..ITEMS
    let slot{{k}} = thread + {{k}}u * THREADS;
    let key{{k}} = load(slot{{k}});
    let goal{{k}} = load(TILE + digit_of(key{{k}}, params.shift)) + slot{{k}};
    #if WRITES_KEYS
    if slot{{k}} < tile.size && goal{{k}} < params.result_size {
        sorted_keys[params.result_skip + goal{{k}}] = key{{k}};
    }
    #endif
    #endfor

#if WRITES_INDICES
    workgroupBarrier();
    spread(&values, &slots);
    #for k in 0..ITEMS
    if slot{{k}} < tile.size && goal{{k}} < params.result_size {
        sorted_indices[params.result_skip + goal{{k}}] = load(slot{{k}});
    }
    #endfor
#endif
}
