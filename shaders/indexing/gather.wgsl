// Fills a contiguous result with elements that `indices` picks along one axis of `source`. Both may be strided.
// Each invocation writes ITEMS whole words, or ITEMS elements that are wider than a word.
// Defines: those of indices.wgsl; RANK; ITEMS; BYTES, of an element; STRAYS, what becomes of an index that is out
// of range: report, clip, or trust, for when there is none.

#include "indices.wgsl"

const THREADS = 256u;

#if BYTES == 16
alias Word = vec4u;
#elif BYTES == 8
alias Word = vec2u;
#else
alias Word = u32;
#endif

struct Axis {
    side: u32,
    source_stride: u32,
    index_stride: u32,
    unused: u32,
}

// Places count from the start of the bound windows, and wrap round below it. A tensor too large for one binding
// takes a launch for each window, which leaves alone what lies in the others.
struct Params {
    axes: array<Axis, RANK>,
    start: u32,
    size: u32,
    result_skip: u32,
    source_first: u32,
    source_size: u32,
    index_first: u32,
    index_size: u32,
    picked_side: u32,
    picked_stride: u32,
    merges: u32,  // whether an earlier launch wrote these words
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> source: array<Word>;
@group(0) @binding(2) var<storage, read> indices: array<Index>;
@group(0) @binding(3) var<storage, read_write> result: array<Word>;
// Whether an index was out of range, and then the low and high words of one that was.
@group(0) @binding(4) var<storage, read_write> fault: array<atomic<u32>>;

fn in_range(index: vec2u) -> u32 {
    let place = from_front(index, params.picked_side);
#if STRAYS == clip
    return select(min(place, params.picked_side - 1u), 0u, is_negative(index));
#elif STRAYS == trust
    return min(place, params.picked_side - 1u);
#else
    if place < params.picked_side {
        return place;
    }
    if atomicExchange(&fault[0], 1u) == 0u {
        atomicStore(&fault[1], index.x);
        atomicStore(&fault[2], index.y);
    }
    return 0u;
#endif
}

// Where in `source` an element of this launch comes from. `source_size` or more means not from this window.
fn origin_of(element: u32) -> u32 {
    var rest = params.start + element;
    var origin = params.source_first;
    var index = params.index_first;
    #for a in 1..RANK
    {
        let axis = params.axes[{{RANK - a}}];
        origin += rest % axis.side * axis.source_stride;
        index += rest % axis.side * axis.index_stride;
        rest /= axis.side;
    }
    #endfor
    origin += rest * params.axes[0].source_stride;
    index += rest * params.axes[0].index_stride;
    if element >= params.size || index >= params.index_size {
        return params.source_size;
    }
    return origin + in_range(widened(indices[index])) * params.picked_stride;
}

@compute @workgroup_size(THREADS)
fn gather(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    #for k in 0..ITEMS
    let word{{k}} = (group.x * ITEMS + {{k}}u) * THREADS + thread;
    #endfor
#if BYTES >= 4
    #for k in 0..ITEMS
    let origin{{k}} = origin_of(word{{k}});
    #endfor
    #for k in 0..ITEMS
    var value{{k}} = Word();
    if origin{{k}} < params.source_size {
        value{{k}} = source[origin{{k}}];
    }
    #endfor
    #for k in 0..ITEMS
    if origin{{k}} < params.source_size {
        result[params.result_skip + word{{k}}] = value{{k}};
    }
    #endfor
#else
    const BITS = 8u * BYTES;
    const PER_WORD = 32u / BITS;
    #for k in 0..ITEMS
    if word{{k}} * PER_WORD < params.size {
        var bits = 0u;
        if params.merges != 0u {
            bits = result[params.result_skip + word{{k}}];
        }
        for (var part = 0u; part < PER_WORD; part++) {
            let origin = origin_of(word{{k}} * PER_WORD + part);
            if origin < params.source_size {
                bits |= extractBits(source[origin / PER_WORD], origin % PER_WORD * BITS, BITS) << (part * BITS);
            }
        }
        result[params.result_skip + word{{k}}] = bits;
    }
    #endfor
#endif
}
