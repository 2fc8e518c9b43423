// Products with a short side, which reuse too little to gain from tiles: matrix by vector, dot products and
// batches of small matrices. If it SHARES_BLOCKS, several lanes take a block of ROWS x COLUMNS results, at
// most 4 x 4, and read storage directly, each at its own depths. LANES_ADJACENT makes them neighbours, for
// factors that run along the depth. Also takes THREADS, UNROLL and the defines of factors.wgsl.

#include "factors.wgsl"

#if RUN0 > RUN1
#define RUN RUN0
#else
#define RUN RUN1
#endif

#if SHARES_BLOCKS
var<workgroup> lane_sums: array<array<SUM, THREADS>, {{ROWS * COLUMNS}}>;
#endif
var<private> sums: array<vec4<SUM>, ROWS>;

fn add_run(at0: Offsets0, at1: Offsets1, depth: u32) {
    #for n in 0..2
    #for i in 0..RUN / RUN{{n}}
    let run{{n}}_{{i}} = load_run{{n}}(at{{n}} + deeper{{n}}(depth) + deeper{{n}}({{i}}u * RUN{{n}}));
    #endfor
    #endfor
    #for k in 0..RUN
    {
        let factors0 = at_depth0(run0_{{k / RUN0}}, {{k % RUN0}}u);
        let factors1 = at_depth1(run1_{{k / RUN1}}, {{k % RUN1}}u);
        #for r in 0..ROWS
        sums[{{r}}] += factors0[{{r}}] * factors1;
        #endfor
    }
    #endfor
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    #if SHARES_BLOCKS
    let lane_bits = params.lane_bits;
    #else
    let lane_bits = 0u;
    #endif
    let lanes = 1u << lane_bits;
    let blocks = {{THREADS}}u >> lane_bits;
    #if LANES_ADJACENT
    let next_lane = 1u;
    let lane = thread & (lanes - 1u);
    let block = group.x * blocks + (thread >> lane_bits);
    #else
    let next_lane = blocks;
    let lane = thread >> countTrailingZeros(blocks);
    let block = group.x * blocks + (thread & (blocks - 1u));
    #endif
    let down = (params.factor0.extent + 3u) / 4u;
    let across = (params.factor1.extent + 3u) / 4u;
    let index = block / (down * across);
    let quad0 = block / across % down;
    let quad1 = block % across;

    if index < params.products {
        let product = find_product(index);
        let at0 = product.start0 + locate0(quad0);
        let at1 = product.start1 + locate1(quad1);
        var depth = lane * RUN;
        #if UNROLL > 1
        for (; depth + {{(UNROLL - 1) * RUN}}u * lanes < product.depth; depth += {{UNROLL * RUN}}u * lanes) {
            #for i in 0..UNROLL
            add_run(at0, at1, depth + {{i * RUN}}u * lanes);
            #endfor
        }
        #endif
        for (; depth < product.depth; depth += RUN * lanes) {
            add_run(at0, at1, depth);
        }
    }

    #if SHARES_BLOCKS
    for (var half = lanes / 2u; half > 0u; half /= 2u) {
        if lane >= half && lane < 2u * half {
            #for i in 0..ROWS * COLUMNS
            lane_sums[{{i}}][thread] = sums[{{i / COLUMNS}}][{{i % COLUMNS}}];
            #endfor
        }
        workgroupBarrier();
        if lane < half {
            #for i in 0..ROWS * COLUMNS
            sums[{{i / COLUMNS}}][{{i % COLUMNS}}] += lane_sums[{{i}}][thread + half * next_lane];
            #endfor
        }
    }
    #endif

    if lane == 0u && index < params.products {
        #for r in 0..ROWS
        var row{{r}} = vec4<SUM>(); // Leaving out the unused columns lets the compiler drop their loads.
        #for c in 0..COLUMNS
        row{{r}}[{{c}}] = sums[{{r}}][{{c}}];
        #endfor
        store(index, 4u * quad0 + {{r}}u, quad1, row{{r}}, COLUMNS);
        #endfor
    }
}
