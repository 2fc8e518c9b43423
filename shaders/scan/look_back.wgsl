// How the tiles of rows.wgsl learn the sum of what lies before them. They publish their sums in a tree
// of FAN_IN children a node, where the last tile under a node publishes it. A node is always summed in the
// same order, so timing never shows in the result. It holds the sum since the last row that starts in it.
// Defines: FAN_IN_BITS; MAX_POLLS, the tries before a node is reported late; WORDS, to hold a T and flags.

const FAN_IN = 1u << FAN_IN_BITS;
const SUMMERS = 16u;  // the invocations that share the sum of a node's children
const NO_TILE = 0xffffffffu;
// Relaxed atomics do not order one word after another, so each word of a node says for itself that it is ready.
const READY = 0x80000000u;

// Zero at the start: a ticket counter, then the nodes level by level.
@group(0) @binding(3) var<storage, read_write> tree: array<atomic<u32>>;

struct Found {
    sum: T,
    late_tile: u32,  // the publisher of a node that did not arrive, or NO_TILE
}

var<workgroup> ticket: u32;
var<workgroup> siblings: array<T, FAN_IN>;
var<workgroup> first_late: atomic<u32>;
var<workgroup> verdict: Found;

// Tiles go to workgroups in the order in which they start, so only running workgroups are ever waited for.
fn take_ticket(thread: u32) -> u32 {
    if thread == 0u {
        ticket = atomicAdd(&tree[0], 1u);
    }
    return workgroupUniformLoad(&ticket);
}

#if WORDS == 2
alias Bits = u32;
#else
alias Bits = u64;
#endif

fn publish(node: u32, sum: T) {
    #for w in 0..WORDS
    atomicStore(&tree[node * WORDS + {{w}}u], u32(bitcast<Bits>(sum) >> {{31 * w}}u) | READY);
    #endfor
}

// Stores the node's sum in `siblings[slot]`, and returns whether it came in time.
fn fetch(node: u32, slot: u32) -> bool {
    for (var poll = 0u; poll < MAX_POLLS; poll++) {
        var ready = READY;
        var bits = Bits();
        #for w in 0..WORDS
        let word{{w}} = atomicLoad(&tree[node * WORDS + {{w}}u]);
        ready &= word{{w}};
        bits |= Bits(word{{w}} & ~READY) << {{31 * w}}u;
        #endfor
        if ready != 0u {
            siblings[slot] = bitcast<T>(bits);
            return true;
        }
    }
    return false;
}

// The sum of nodes `first` up to `end` of one level, which have the same parent.
fn gather(level_start: u32, shift: u32, first: u32, end: u32, thread: u32) -> Found {
    if thread < FAN_IN {
        siblings[thread] = NOTHING;
        if first + thread < end && !fetch(level_start + first + thread, thread) {
            atomicMin(&first_late, ((first + thread + 1u) << shift) - 1u);
        }
    }
    workgroupBarrier();
    if thread < SUMMERS {
        var sum = NOTHING;
        #for i in 0..(1 << FAN_IN_BITS) / 16
        sum = joined(sum, siblings[thread + {{i}}u * SUMMERS]);
        #endfor
        siblings[thread] = sum;
    }
    workgroupBarrier();
    if thread == 0u {
        var sum = NOTHING;
        #for i in 0..16
        sum = joined(sum, siblings[{{i}}]);
        #endfor
        verdict = Found(sum, atomicLoad(&first_late));
    }
    return workgroupUniformLoad(&verdict);
}

// Publishes the staged tile's nodes, and finds the sum of its first row's elements in earlier tiles.
fn look_back(tile: u32, thread: u32) -> Found {
    let place = place_at(tile * TILE);
    let row_tile = (tile * TILE - place) / TILE;
    let starts_row = place + TILE > params.row_length;
    let own_sum = run_sums[THREADS - 1u];
    if thread == 0u {
        atomicStore(&first_late, NO_TILE);
    }
    workgroupBarrier();

    var found = Found(NOTHING, NO_TILE);
    var level_start = FAN_IN;  // The ticket counter has a cache line to itself.
    for (var shift = 0u; (params.tiles - 1u) >> shift != 0u; shift += FAN_IN_BITS) {
        let node = tile >> shift;
        if thread == 0u && (tile + 1u) >> shift != node {
            publish(level_start + node, select(joined(found.sum, own_sum), own_sum, starts_row));
        }
        let first = max(node & ~(FAN_IN - 1u), row_tile >> shift);
        if first < node {
            let level = gather(level_start, shift, first, node, thread);
            found = Found(joined(level.sum, found.sum), level.late_tile);
            if found.late_tile != NO_TILE {
                break;
            }
        }
        level_start += (params.tiles >> shift) + 1u;
    }
    return found;
}
