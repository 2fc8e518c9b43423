// Matrix products, a tile of TILE0 x TILE1 results to a workgroup and OWN0 x OWN1 to an invocation.
// Panels of STEP depths pass through workgroup memory, which holds two: while one is multiplied, the next
// is on its way from storage, so a step needs one barrier. LOOPS_OVER_SUMS keeps one copy of the code that
// finishes the results. Other defines are those of factors.wgsl.

#include "factors.wgsl"

#define SIDE0 {{TILE0 / OWN0}}
#define SIDE1 {{TILE1 / OWN1}}
#define THREADS {{SIDE0 * SIDE1}}
// Tiles are taken down bands this tall, so that the workgroups in flight share operands in the cache.
const BAND = 8u;

#for n in 0..2
#define TILE TILE{{n}}
#define RUN RUN{{n}}
#define QUADS {{TILE / 4}}
#define RUNS {{STEP / RUN}}
#define LOADS {{QUADS * RUNS / THREADS}}
// A panel is stored depth by depth. Where neighbours store different runs, padding spreads them over banks.
#if ALONG_DEPTH{{n}}
#define PITCH {{RUN * QUADS + (RUNS + 7) / RUNS}}
fn slot{{n}}(index: u32) -> vec2u { return vec2(index / RUNS, index % RUNS); }
#else
#define PITCH {{QUADS}}
fn slot{{n}}(index: u32) -> vec2u { return vec2(index % QUADS, index / QUADS); }
#endif
const PANEL{{n}} = {{RUNS * PITCH}}u;

var<workgroup> panels{{n}}: array<vec4<SUM>, 2 * PANEL{{n}}>;
#for i in 0..LOADS
var<private> offsets{{n}}_{{i}}: Offsets{{n}};
var<private> fetched{{n}}_{{i}}: Run{{n}};
#endfor

// The first panel takes the odd depths and is filled out with zeros, so the others are whole.
fn fetch_first{{n}}(thread: u32, tile: u32, start: u32, depth: u32) {
    #for i in 0..LOADS
    {
        let slot = slot{{n}}(thread + {{i * THREADS}}u);
        let at = start + locate{{n}}(tile * QUADS + slot.x) + deeper{{n}}(slot.y * RUN);
        if slot.y * RUN < depth { fetched{{n}}_{{i}} = load_run{{n}}(at); }
        offsets{{n}}_{{i}} = at + deeper{{n}}(depth);
    }
    #endfor
}

fn fetch_next{{n}}() {
    #for i in 0..LOADS
    fetched{{n}}_{{i}} = load_run{{n}}(offsets{{n}}_{{i}});
    offsets{{n}}_{{i}} += deeper{{n}}(STEP);
    #endfor
}

fn share{{n}}(thread: u32, panel: u32) {
    #for i in 0..LOADS
    {
        let slot = slot{{n}}(thread + {{i * THREADS}}u);
        let at = panel * PANEL{{n}} + slot.y * PITCH + slot.x;
        #for k in 0..RUN
        panels{{n}}[at + {{k * QUADS}}u] = at_depth{{n}}(fetched{{n}}_{{i}}, {{k}}u);
        #endfor
    }
    #endfor
}

fn shared_quad{{n}}(panel: u32, k: u32, quad: u32) -> vec4<SUM> {
    return panels{{n}}[panel * PANEL{{n}} + quad + (k / RUN * PITCH + k % RUN * QUADS)];
}
#endfor

// The product, and the tile's row and column in it.
fn find_tile(index: u32) -> vec3u {
    let down = (params.factor0.extent + TILE0 - 1u) / TILE0;
    let across = (params.factor1.extent + TILE1 - 1u) / TILE1;
    let tile = index % (down * across);
    let top = tile / (BAND * across) * BAND;
    let height = min(BAND, down - top);
    let in_band = tile - top * across;
    return vec3(index / (down * across), top + in_band % height, in_band / height);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = find_tile(group.x);
    let product = find_product(tile.x);
    // An invocation owns every SIDE-th quad of rows and of columns. Neighbours pair up on one column,
    // which halves the passes that a 16-byte read of workgroup memory takes.
    let own0 = thread % 2u + thread / {{2 * SIDE1}}u * 2u;
    let own1 = thread / 2u % SIDE1;

    let odd_depth = (product.depth - 1u) % STEP + 1u;
    fetch_first0(thread, tile.y, product.start0, odd_depth);
    fetch_first1(thread, tile.z, product.start1, odd_depth);
    var panel = 0u;
    share0(thread, panel);
    share1(thread, panel);
    workgroupBarrier();

    #for r in 0..OWN0
    #for c in 0..OWN1
    var sum{{r}}_{{c}} = SUM();
    #endfor
    #endfor
    // The factors of each depth are read while those of the one before are multiplied.
    #for n in 0..2
    #for q in 0..OWN{{n}} / 4
    var next{{n}}_{{q}} = shared_quad{{n}}(panel, 0u, own{{n}} + {{q}}u * SIDE{{n}});
    #endfor
    #endfor

    for (var steps = (product.depth + STEP - 1u) / STEP; steps > 0u; steps--) {
        if steps > 1u {
            fetch_next0();
            fetch_next1();
        }
        #for k in 0..STEP
        {
            #if k == STEP - 1
            panel ^= 1u;
            share0(thread, panel);
            share1(thread, panel);
            workgroupBarrier();
            #endif
            #for n in 0..2
            #for q in 0..OWN{{n}} / 4
            let factors{{n}}_{{q}} = next{{n}}_{{q}};
            next{{n}}_{{q}} = shared_quad{{n}}(panel, {{(k + 1) % STEP}}u, own{{n}} + {{q}}u * SIDE{{n}});
            #endfor
            #endfor
            // Down one column and up the next, so that each multiply-add shares a factor with the last.
            #for c in 0..OWN1
            #for i in 0..OWN0
            #define ROW {{i + c % 2 * (OWN0 - 1 - 2 * i)}}
            sum{{ROW}}_{{c}} += factors0_{{ROW / 4}}[{{ROW % 4}}] * factors1_{{c / 4}}[{{c % 4}}];
            #endfor
            #endfor
        }
        #endfor
    }

    // A sum that is stored as it is must lie in one of four registers in a row. Multiplying by a one that
    // the compiler cannot see frees it to avoid conflicts between register banks: 5% on an H100.
    let one = SUM(params.zero + 1u);
    let row = tile.y * TILE0 + 4u * own0;
    let quad = tile.z * {{TILE1 / 4}}u + own1;
    #define OWN_QUADS {{OWN1 / 4}}
    var quads = array(
    #for r in 0..OWN0
    #for q in 0..OWN_QUADS
        vec4(sum{{r}}_{{4 * q}}, sum{{r}}_{{4 * q + 1}}, sum{{r}}_{{4 * q + 2}}, sum{{r}}_{{4 * q + 3}}) * one,
    #endfor
    #endfor
    );
    #if LOOPS_OVER_SUMS
    for (var i = 0u; i < OWN0 * OWN_QUADS + params.zero; i++) {
        let r = i / OWN_QUADS;
        store(tile.x, row + r / 4u * 4u * SIDE0 + r % 4u, quad + i % OWN_QUADS * SIDE1, quads[i], 4u);
    }
    #else
    #for r in 0..OWN0
    #for q in 0..OWN_QUADS
    store(tile.x, row + {{r / 4 * 4 * SIDE0 + r % 4}}u, quad + {{q * SIDE1}}u, quads[{{r * OWN_QUADS + q}}], 4u);
    #endfor
    #endfor
    #endif
}
