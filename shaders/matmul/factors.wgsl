// The factors of the matmul kernels, and how they read them and finish their results. Both factors are seen
// alike: an outer axis (the rows of input0, the columns of input1) and the depth axis that is summed over. The
// unit of reading is a run: four outer indices by RUN depths.
// Defines: SUM (the type summed), BATCH_RANK, RAGGED (whether the columns may end inside a quad), and for each
// factor T (the type read), WIDTH (elements in one load) and ALONG_DEPTH (whether memory runs along the depth).
// A 16-bit float that WGSL cannot name has UNPACK too: its value, from the low end of `bits`.
// The sums are an operand of evaluate.wgsl, whose defines say what is made of them.

#if T0 == f16 || T1 == f16
enable f16;
#endif

#include "../elementwise/evaluate.wgsl"

// Offsets and strides count loads of WIDTH elements. A negative stride wraps round.
struct Factor { extent: u32, start: u32, outer_stride: u32, depth_stride: u32 }
struct BatchAxis { extent: u32, stride0: u32, stride1: u32, unused: u32 }

struct Params {
#include "../elementwise/fields.wgsl"
    depth: u32,
    part_depth: u32, // Each part of the depth gives a whole batch of results, to be summed later.
    products: u32,   // parts times the size of the batch
    lane_bits: u32,
    @align(16) factor0: Factor,
    factor1: Factor,
    batch: array<BatchAxis, BATCH_RANK>, // the last axis first
}

var<private> finished: vec4<SUM>;

#for n in 0..2
#define WIDTH WIDTH{{n}}
#if WIDTH == 1
alias Load{{n}} = T{{n}};
#else
alias Load{{n}} = vec{{WIDTH}}<T{{n}}>;
#endif

#ifdef UNPACK{{n}}
#if WIDTH == 4
@group(0) @binding({{OPERANDS + 1 + n}}) var<storage, read> input{{n}}: array<vec2u>;
#else
@group(0) @binding({{OPERANDS + 1 + n}}) var<storage, read> input{{n}}: array<u32>;
#endif
fn unpack{{n}}(bits: u32) -> f32 { return UNPACK{{n}}; }
fn unpack_both{{n}}(bits: u32) -> vec2f { return vec2(unpack{{n}}(bits), unpack{{n}}(bits >> 16u)); }

fn fetch{{n}}(at: u32) -> Load{{n}} {
#if WIDTH == 1
    return unpack{{n}}(input{{n}}[at / 2u] >> (at % 2u * 16u));
#elif WIDTH == 2
    return unpack_both{{n}}(input{{n}}[at]);
#else
    let words = input{{n}}[at];
    return vec4(unpack_both{{n}}(words.x), unpack_both{{n}}(words.y));
#endif
}
#else
@group(0) @binding({{OPERANDS + 1 + n}}) var<storage, read> input{{n}}: array<Load{{n}}>;
fn fetch{{n}}(at: u32) -> Load{{n}} { return input{{n}}[at]; }
#endif

// `locate` gives the offsets of four outer indices. Those past the edge repeat the last one, so that no
// load needs a guard, and their results are dropped.
#if WIDTH > 1 && !ALONG_DEPTH{{n}}
#define RUN{{n}} 1
alias Offsets{{n}} = u32;
alias Run{{n}} = vec4<T{{n}}>;

fn locate{{n}}(quad: u32) -> u32 { return min(quad, params.factor{{n}}.extent / 4u - 1u); }
fn load_run{{n}}(at: u32) -> Run{{n}} { return fetch{{n}}(at); }
fn at_depth{{n}}(run: Run{{n}}, k: u32) -> vec4<SUM> { return vec4<SUM>(run); }
#else
#define RUN{{n}} {{WIDTH}}
alias Offsets{{n}} = vec4u;
#if WIDTH == 1
alias Run{{n}} = vec4<T{{n}}>;
fn at_depth{{n}}(run: Run{{n}}, k: u32) -> vec4<SUM> { return vec4<SUM>(run); }
#else
alias Run{{n}} = array<vec{{WIDTH}}<T{{n}}>, 4>;
fn at_depth{{n}}(run: Run{{n}}, k: u32) -> vec4<SUM> {
    return vec4<SUM>(vec4(run[0][k], run[1][k], run[2][k], run[3][k]));
}
#endif

fn locate{{n}}(quad: u32) -> vec4u {
    let operand = params.factor{{n}};
    return min(4u * quad + vec4u(0, 1, 2, 3), vec4(operand.extent - 1u)) * operand.outer_stride;
}
fn load_run{{n}}(at: vec4u) -> Run{{n}} {
    return Run{{n}}(fetch{{n}}(at.x), fetch{{n}}(at.y), fetch{{n}}(at.z), fetch{{n}}(at.w));
}
#endif

// What moving `depth` along adds to an offset.
fn deeper{{n}}(depth: u32) -> u32 { return depth / RUN{{n}} * params.factor{{n}}.depth_stride; }
#endfor

// One pair of matrices, or one part of their depth.
struct Product { start0: u32, start1: u32, depth: u32 }

fn find_product(index: u32) -> Product {
    var start0 = params.factor0.start;
    var start1 = params.factor1.start;
    var rest = index;
    #for axis in 0..BATCH_RANK
    {
        let batch = params.batch[{{axis}}];
        start0 += rest % batch.extent * batch.stride0;
        start1 += rest % batch.extent * batch.stride1;
        rest /= batch.extent;
    }
    #endfor
    let first = rest * params.part_depth;
    return Product(start0 + deeper0(first), start1 + deeper1(first), min(params.part_depth, params.depth - first));
}

// Finish four columns of one row, as far as they are inside the result. Only the first `most` can be.
fn store(product: u32, row: u32, quad: u32, sums: vec4<SUM>, most: u32) {
    let rows = params.factor0.extent;
    let columns = params.factor1.extent;
    if row >= rows || 4u * quad >= columns { return; }
    let first = (product * rows + row) * columns + 4u * quad;
    finished = sums;
    #if RAGGED
    let valid = (vec4(columns) > 4u * quad + LANES) & (vec4(most) > LANES);
    finish_at(first + select(vec4u(), LANES, valid), valid);
    #else
    finish_at(first + LANES, vec4(true));
    #endif
}
