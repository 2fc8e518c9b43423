// Lists the positions at which a contiguous bool tensor is true. A workgroup takes a tile of 32 elements for each
// invocation. `pack` turns them into bits and counts each tile's. Once `ends` has the cumulative sum of those
// counts, `list` writes the positions. No workgroup waits for another.
// Defines: SPARSE, if few bits are set.

const THREADS = 256u;
const TILE = 32u * THREADS;
const TEAM = 16u;

// A `skip` is where the launch's first tile is in that binding.
struct Params {
    size: u32,
    mask_skip: u32,  // in vectors
    first_tile: u32,
    bits_skip: u32,
    result_start: u32,  // the number of the first position that this launch may write
    result_size: u32,
    result_skip: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> mask: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> packed: array<u32>;
@group(0) @binding(3) var<storage, read_write> counts: array<u32>;
@group(0) @binding(4) var<storage, read> bits: array<u32>;
@group(0) @binding(5) var<storage, read> ends: array<u32>;
@group(0) @binding(6) var<storage, read_write> result: array<u32>;

var<workgroup> total: atomic<u32>;
var<workgroup> team_totals: array<u32, TEAM>;
var<workgroup> word_counts: array<u32, THREADS>;
var<workgroup> words: array<vec2u, THREADS>;  // the bits, and the number of the first one that is set

// The 16 bytes from `position` on as bits. The product gathers the low bit of each byte in the top byte.
fn sixteen_bits(vector: u32, position: u32) -> u32 {
    if position >= params.size {
        return 0u;
    }
    let bytes = select(vec4u(), mask[vector], vec4u(0u, 4u, 8u, 12u) < vec4u(params.size - position));
    let nibbles = ((bytes & vec4u(0x01010101u)) * 0x01020408u) >> vec4u(24u);
    let found = nibbles.x | (nibbles.y << 4u) | (nibbles.z << 8u) | (nibbles.w << 12u);
    return found & ((1u << min(params.size - position, 16u)) - 1u);
}

@compute @workgroup_size(THREADS)
fn pack(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let number = group.x * THREADS + thread;
    let position = params.first_tile * TILE + 32u * number;
    let vector = params.mask_skip + 2u * number;
    let word = sixteen_bits(vector, position) | (sixteen_bits(vector + 1u, position + 16u) << 16u);
    packed[params.bits_skip + number] = word;
    if thread == 0u {
        atomicStore(&total, 0u);
    }
    workgroupBarrier();
    atomicAdd(&total, countOneBits(word));
    workgroupBarrier();
    if thread == 0u {
        counts[params.first_tile + group.x] = atomicLoad(&total);
    }
}

@compute @workgroup_size(THREADS)
fn list(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = params.first_tile + group.x;
    let word = bits[params.bits_skip + group.x * THREADS + thread];
    let end = ends[tile];
    word_counts[thread] = countOneBits(word);
    workgroupBarrier();

    // The bits from this word to the end of its team's words, and then to the end of the tile.
    var remaining = 0u;
    #for k in 0..16
    remaining += select(0u, word_counts[thread / TEAM * TEAM + {{k}}u], {{k}}u >= thread % TEAM);
    #endfor
    if thread % TEAM == 0u {
        team_totals[thread / TEAM] = remaining;
    }
    workgroupBarrier();
    #for k in 1..16
    remaining += select(0u, team_totals[{{k}}], {{k}}u > thread / TEAM);
    #endfor
    var place = end - remaining - params.result_start;
#if SPARSE
    for (var rest = word; rest != 0u; rest &= rest - 1u) {
        if place < params.result_size {
            result[params.result_skip + place] = tile * TILE + 32u * thread + countTrailingZeros(rest);
        }
        place++;
    }
#else
    words[thread] = vec2u(word, place);
    workgroupBarrier();

    // Neighbours take neighbouring bits, so that they write to neighbouring places.
    let own = 1u << (thread % 32u);
    for (var step = 0u; step < TILE; step += 4u * THREADS) {
        #for k in 0..4
        {
            let element = step + {{k}}u * THREADS + thread;
            let found = words[element / 32u];
            place = found.y + countOneBits(found.x & (own - 1u));
            if (found.x & own) != 0u && place < params.result_size {
                result[params.result_skip + place] = tile * TILE + element;
            }
        }
        #endfor
    }
#endif
}
