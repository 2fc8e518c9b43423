// The bindings of the matmul kernels, and how they read them. Both operands are seen alike: an outer
// axis (the rows of input0, the columns of input1) and the depth axis that is summed over. The unit of
// reading is a run: four outer indices by RUN depths.
// Defines: T, SUM and OUT (the types read, summed and written), OUT_WIDTH, BATCH_RANK, and for each
// operand WIDTH (elements in one load) and ALONG_DEPTH (whether memory runs along the depth axis).

#if T == f16
enable f16;
#include "elements.wgsl"
#endif

// Offsets and strides count loads of WIDTH elements. A negative stride wraps round.
struct Operand { extent: u32, start: u32, outer_stride: u32, depth_stride: u32 }
struct BatchAxis { extent: u32, stride0: u32, stride1: u32, unused: u32 }

struct Params {
    operand0: Operand,
    operand1: Operand,
    batch: array<BatchAxis, BATCH_RANK>, // the last axis first
    depth: u32,
    part_depth: u32, // Each part of the depth gives a whole batch of results, to be summed later.
    products: u32,   // parts times the size of the batch
    one: u32,
}

@group(0) @binding(2) var<uniform> params: Params;
#if OUT_WIDTH == 1
@group(0) @binding(3) var<storage, read_write> out: array<OUT>;
#else
@group(0) @binding(3) var<storage, read_write> out: array<vec4<OUT>>;
#endif

#for n in 0..2
#define WIDTH WIDTH{{n}}
#if WIDTH == 1
@group(0) @binding({{n}}) var<storage, read> input{{n}}: array<T>;
#else
@group(0) @binding({{n}}) var<storage, read> input{{n}}: array<vec{{WIDTH}}<T>>;
#endif

// `locate` gives the offsets of four outer indices. Those past the edge repeat the last one, so that no
// load needs a guard, and their results are dropped.
#if WIDTH > 1 && !ALONG_DEPTH{{n}}
#define RUN{{n}} 1
alias Offsets{{n}} = u32;
alias Run{{n}} = vec4<T>;

fn locate{{n}}(quad: u32) -> u32 { return min(quad, params.operand{{n}}.extent / 4u - 1u); }
fn load{{n}}(at: u32) -> Run{{n}} { return input{{n}}[at]; }
fn at_depth{{n}}(run: Run{{n}}, k: u32) -> vec4<SUM> { return vec4<SUM>(run); }
#else
#define RUN{{n}} {{WIDTH}}
alias Offsets{{n}} = vec4u;
#if WIDTH == 1
alias Run{{n}} = vec4<T>;
fn at_depth{{n}}(run: Run{{n}}, k: u32) -> vec4<SUM> { return vec4<SUM>(run); }
#else
alias Run{{n}} = array<vec{{WIDTH}}<T>, 4>;
fn at_depth{{n}}(run: Run{{n}}, k: u32) -> vec4<SUM> {
    return vec4<SUM>(vec4(run[0][k], run[1][k], run[2][k], run[3][k]));
}
#endif

fn locate{{n}}(quad: u32) -> vec4u {
    let operand = params.operand{{n}};
    return min(4u * quad + vec4u(0, 1, 2, 3), vec4(operand.extent - 1u)) * operand.outer_stride;
}
fn load{{n}}(at: vec4u) -> Run{{n}} {
    return Run{{n}}(input{{n}}[at.x], input{{n}}[at.y], input{{n}}[at.z], input{{n}}[at.w]);
}
#endif

// What moving `depth` along adds to an offset.
fn deeper{{n}}(depth: u32) -> u32 { return depth / RUN{{n}} * params.operand{{n}}.depth_stride; }
#endfor

// One pair of matrices, or one part of their depth.
struct Product { start0: u32, start1: u32, depth: u32 }

fn find_product(index: u32) -> Product {
    var start0 = params.operand0.start;
    var start1 = params.operand1.start;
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

fn narrowed(sum: SUM) -> OUT {
    #if OUT == f16
    return f16(f32_from_half(half_from_f32(sum))); // A driver's own conversion may truncate.
    #else
    return sum;
    #endif
}

// Write four columns of one row, as far as they are inside the result.
fn store(product: u32, row: u32, quad: u32, sums: vec4<SUM>) {
    let rows = params.operand0.extent;
    let columns = params.operand1.extent;
    if row >= rows || 4u * quad >= columns { return; }
    let at = (product * rows + row) * columns + 4u * quad;
    #if OUT_WIDTH == 1
    #for c in 0..4
    if 4u * quad + {{c}}u < columns { out[at + {{c}}u] = narrowed(sums[{{c}}]); }
    #endfor
    #else
    out[at / 4u] = vec4(narrowed(sums.x), narrowed(sums.y), narrowed(sums.z), narrowed(sums.w));
    #endif
}
