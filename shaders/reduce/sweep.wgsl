// Reductions over the same axes, with the elementwise work before, between and after them.
// A team goes along its rows in PHASES passes. Each pass accumulates the reductions j whose PHASEj it is, from
// the results of earlier ones, and the last also stores the results i that have a value for every element.
// The first lane then stores those that are PER_ROWi.
//   BODYp, CONCLUSION  statements, from the operands `xi` that USESp_i, `totalsj[column]` and `keptk[slot]`
//   WIDTH, QUAD_AXIS   the elements in one load, 1 or 4, and the axis that they lie along
//   LOADS              If not 0, a lane makes this many loads, and keeps the KEPT_VALUES that later passes need
//                      in registers, so that the row is read once. Otherwise it loops, UNROLL loads at a time.
//   LEADER             If defined, rows may start and end anywhere: the elements before this operand's first
//                      aligned vector and after its last are taken singly.
// It also takes the defines of the files that it includes.

#include "../elementwise/operands.wgsl"
#include "states.wgsl"
#include "teams.wgsl"

// The positions along a row that one load covers.
#define STEP {{WIDTH / COLUMNS}}u

#for j in 0..REDUCTIONS
var<private> totals{{j}}: array<State{{j}}, COLUMNS>;
var<workgroup> swapped{{j}}: array<State{{j}}, COLUMNS * WORKGROUP_SIZE>;
#endfor
#for k in 0..KEPT_VALUES
var<private> kept{{k}}: array<KEPT_VALUE{{k}}, LOADS * WIDTH>;
#endfor

#for p in 0..PHASES
struct Values{{p}} {
#for j in 0..REDUCTIONS
#if PHASE{{j}} == p
    state{{j}}: State{{j}},
#endif
#endfor
#for i in 0..RESULTS
#if p == PHASES - 1 && !PER_ROW{{i}}
    result{{i}}: VALUE{{i}},
#endif
#endfor
}

fn evaluate{{p}}(
#for i in 0..OPERANDS
#if USES{{p}}_{{i}}
    x{{i}}: VALUE{{i}},
#endif
#endfor
    column: u32,
    slot: u32,
) -> Values{{p}} {
    BODY{{p}}
}

struct Loaded{{p}} {
    places: Places,
#for i in 0..OPERANDS
#if USES{{p}}_{{i}}
    x{{i}}: array<VALUE{{i}}, WIDTH>,
#endif
#endfor
}

fn fetch{{p}}(start: Places, position: u32) -> Loaded{{p}} {
    let places = locate(start, position);
    return Loaded{{p}}(
        places,
#for i in 0..OPERANDS
#if USES{{p}}_{{i}} && WIDTH == 4
        load{{i}}(places[{{i}}] + LANES * params.stride{{i}}_{{QUAD_AXIS}}, true),
#elif USES{{p}}_{{i}}
        array(load_one{{i}}(places[{{i}}])),
#endif
#endfor
    );
}

// Accumulate and store what a lane's nth load gives.
fn take{{p}}(loaded: Loaded{{p}}, n: u32) {
#for k in 0..WIDTH
    let v{{k}} = evaluate{{p}}(
#for i in 0..OPERANDS
#if USES{{p}}_{{i}}
        loaded.x{{i}}[{{k}}],
#endif
#endfor
        {{k % COLUMNS}}u,
        n * WIDTH + {{k}}u,
    );
#endfor
#for j in 0..REDUCTIONS
#if PHASE{{j}} == p && WIDTH > COLUMNS
    let low{{j}} = combine{{j}}(v0.state{{j}}, v1.state{{j}});
    totals{{j}}[0] = combine{{j}}(totals{{j}}[0], combine{{j}}(low{{j}}, combine{{j}}(v2.state{{j}}, v3.state{{j}})));
#elif PHASE{{j}} == p
#for k in 0..COLUMNS
    totals{{j}}[{{k}}] = combine{{j}}(totals{{j}}[{{k}}], v{{k}}.state{{j}});
#endfor
#endif
#endfor
#for i in 0..RESULTS
#if p == PHASES - 1 && !PER_ROW{{i}} && WIDTH == 4
    let at{{i}} = loaded.places[{{i}}] + LANES * params.stride{{i}}_{{QUAD_AXIS}};
    store{{i}}(at{{i}}, vec4(true), v0.result{{i}}, v1.result{{i}}, v2.result{{i}}, v3.result{{i}});
#elif p == PHASES - 1 && !PER_ROW{{i}}
    store_one{{i}}(loaded.places[{{i}}], v0.result{{i}});
#endif
#endfor
}

fn go_along{{p}}(job: Job) {
#if SOLO
#for n in 0..SOLO
    let loaded{{n}} = fetch{{p}}(job.start, {{n}}u);
#endfor
#for n in 0..SOLO
    take{{p}}(loaded{{n}}, {{n}}u);
#endfor
#else
    let step = STEP << params.lane_bits;
#ifdef LEADER
    let head = min((0u - job.start[LEADER] - job.first) % 4u, job.count);
    let end = job.first + job.count - (job.count - head) % 4u;
    let loose = job.count - (end - job.first - head);
    for (var n = job.lane; n < loose; n += 1u << params.lane_bits) {
        let places = locate(job.start, select(end + n - head, job.first + n, n < head));
        let values = evaluate0(
#for i in 0..OPERANDS
#if USES0_{{i}}
            load_one{{i}}(places[{{i}}]),
#endif
#endfor
            0u,
            0u,
        );
#for j in 0..REDUCTIONS
        totals{{j}}[0] = combine{{j}}(totals{{j}}[0], values.state{{j}});
#endfor
    }
    var position = job.first + head + job.lane * STEP;
#else
    let end = job.first + job.count;
    var position = job.first + job.lane * STEP;
#endif

#if LOADS && p == 0
#for n in 0..LOADS
    var loaded{{n}} = Loaded0();
    if position + {{n}}u * step < end { loaded{{n}} = fetch0(job.start, position + {{n}}u * step); }
#endfor
#for n in 0..LOADS
    if position + {{n}}u * step < end { take0(loaded{{n}}, {{n}}u); }
#endfor
#elif LOADS
#for n in 0..LOADS
    if position + {{n}}u * step < end { take{{p}}(fetch{{p}}(job.start, position + {{n}}u * step), {{n}}u); }
#endfor
#else
#if UNROLL > 1
    for (; position + {{UNROLL - 1}}u * step < end; position += UNROLL * step) {
#for n in 0..UNROLL
        let loaded{{n}} = fetch{{p}}(job.start, position + {{n}}u * step);
#endfor
#for n in 0..UNROLL
        take{{p}}(loaded{{n}}, 0u);
#endfor
    }
#endif
    for (; position < end; position += step) {
        take{{p}}(fetch{{p}}(job.start, position), 0u);
    }
#endif
#endif
}

#if p < MEETINGS && !SOLO
// Gives every lane the team's totals. Partners swap them at doubling distances: by shuffle within a subgroup,
// and through workgroup memory beyond it. The order is fixed, so results repeat bit for bit.
fn meet{{p}}(thread: u32, subgroup_size: u32) {
    let team_size = 1u << (params.across_bits + params.lane_bits);
    var reach = 1u << params.across_bits;
#if SUBGROUPS
    for (; reach < min(team_size, subgroup_size); reach *= 2u) {
#for j in 0..REDUCTIONS
#if PHASE{{j}} == p
#for k in 0..COLUMNS
        totals{{j}}[{{k}}] = combine{{j}}(totals{{j}}[{{k}}], subgroupShuffleXor(totals{{j}}[{{k}}], reach));
#endfor
#endif
#endfor
    }
#endif
    for (; reach < team_size; reach *= 2u) {
#for j in 0..REDUCTIONS
#if PHASE{{j}} == p
#for k in 0..COLUMNS
        swapped{{j}}[{{k * WORKGROUP_SIZE}}u + thread] = totals{{j}}[{{k}}];
#endfor
#endif
#endfor
        workgroupBarrier();
#for j in 0..REDUCTIONS
#if PHASE{{j}} == p
#for k in 0..COLUMNS
        totals{{j}}[{{k}}] = combine{{j}}(totals{{j}}[{{k}}], swapped{{j}}[{{k * WORKGROUP_SIZE}}u + (thread ^ reach)]);
#endfor
#endif
#endfor
        workgroupBarrier();
    }
}
#endif
#endfor

struct Concluded {
    unused: bool, // A struct may not be empty.
#for i in 0..RESULTS
#if PER_ROW{{i}}
    result{{i}}: VALUE{{i}},
#endif
#endfor
}

fn conclude(start: Places, column: u32) -> Concluded {
#for i in 0..OPERANDS
#if USES{{PHASES}}_{{i}}
    let x{{i}} = load_one{{i}}(start[{{i}}] + column * params.stride{{i}}_0);
#endif
#endfor
    CONCLUSION
}

@compute @workgroup_size(WORKGROUP_SIZE)
#if SUBGROUPS
fn main(invocation: Invocation, @builtin(subgroup_size) subgroup_size: u32) {
#else
fn main(invocation: Invocation) {
    let subgroup_size = 1u;
#endif
    let job = job_of(invocation, subgroup_size);
#if SOLO
    if !job.exists { return; }
#endif
#for j in 0..REDUCTIONS
#for k in 0..COLUMNS
    totals{{j}}[{{k}}] = identity{{j}}();
#endfor
#endfor
#for p in 0..PHASES
    go_along{{p}}(job);
#if p < MEETINGS && !SOLO
    meet{{p}}(job.thread, subgroup_size);
#endif
#endfor
    if job.exists && job.lane == 0u {
#for k in 0..COLUMNS
        let row{{k}} = conclude(job.start, {{k}}u);
#endfor
#for i in 0..RESULTS
#if PER_ROW{{i}} && COLUMNS == 4
        let at{{i}} = job.start[{{i}}] + LANES * params.stride{{i}}_0;
        store{{i}}(at{{i}}, vec4(true), row0.result{{i}}, row1.result{{i}}, row2.result{{i}}, row3.result{{i}});
#elif PER_ROW{{i}}
        store_one{{i}}(job.start[{{i}}], row0.result{{i}});
#endif
#endfor
    }
}
