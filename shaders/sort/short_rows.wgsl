// Sorts rows that fit one tile, as many to a workgroup as fit, with no trip to memory between the passes.
// The radix sort takes the key's digits and then, as its last digit, the row.
// Defines: those of keys.wgsl and rank.wgsl; WRITES_INDICES, in place of the keys.

struct Params {
    size: u32,
    row_length: u32,
    tile_size: u32,  // whole rows, at most DIGITS of them
    source_skip: u32,
    result_skip: u32,
    flip: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> result: array<u32>;

#include "keys.wgsl"
#include "rank.wgsl"

fn reorder(values: ptr<function, Items>, slots: ptr<function, Items>, thread: u32) {
    spread(values, slots);
    #for k in 0..ITEMS
    (*values)[{{k}}] = load(slot_of(thread, {{k}}u));
    #endfor
    workgroupBarrier();
}

@compute @workgroup_size(THREADS)
fn sort_short_rows(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let start = group.x * params.tile_size;
    let size = min(params.tile_size, params.size - start);
    var values: Items;
    var origins: Items;
    var slots: Items;
    #for k in 0..ITEMS
    origins[{{k}}] = slot_of(thread, {{k}}u);
    values[{{k}}] = keys[params.source_skip + start + min(origins[{{k}}], size - 1u)];
    #endfor

    let bits = select(32u, 32u + DIGIT_BITS, size > params.row_length);
    for (var shift = 0u; shift < bits; shift += DIGIT_BITS) {
        if shift < 32u {
            #for k in 0..ITEMS
            slots[{{k}}] = digit_of(values[{{k}}], shift);
            #endfor
        } else {
            #for k in 0..ITEMS
            slots[{{k}}] = origins[{{k}}] / params.row_length;
            #endfor
        }
        // What lies past the end takes the last digit, and so stays past the end.
        #for k in 0..ITEMS
        slots[{{k}}] = select(DIGITS - 1u, slots[{{k}}], origins[{{k}}] < size);
        #endfor
        rank(&slots, thread);
        reorder(&values, &slots, thread);
        reorder(&origins, &slots, thread);
    }

    #for k in 0..ITEMS
    if slot_of(thread, {{k}}u) < size {
        #if WRITES_INDICES
        result[params.result_skip + start + slot_of(thread, {{k}}u)] = origins[{{k}}] % params.row_length;
        #else
        result[params.result_skip + start + slot_of(thread, {{k}}u)] = values[{{k}}];
        #endif
    }
    #endfor
}
