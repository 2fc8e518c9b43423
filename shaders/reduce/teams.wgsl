// Gives each invocation its place in a sweep. `ops/reductions/teams.py` chooses the numbers.
// A team is `across` x `lanes` invocations, and a workgroup holds one or more teams. A team's job is one chunk
// of each of some neighbouring rows, where a row is all the elements behind one result, however they lie.
// The first KEPT axes count rows, the last axis counts chunks, and those between run along a row.
// Other defines: WORKGROUP_SIZE, SUBGROUPS, COLUMNS, the rows that one invocation takes, and SOLO. If that is not
// 0, it is the length of a row, and each invocation takes one by itself.

struct Params {
#include "../elementwise/fields.wgsl"
    rows: u32,
    length: u32,
    chunk_length: u32,
    tiles: u32, // the teams that it takes to cover the rows
    across_bits: u32,
    lane_bits: u32,
}

struct Invocation {
    @builtin(workgroup_id) group: vec3u,
#if SUBGROUPS
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) in_subgroup: u32,
#else
    @builtin(local_invocation_index) index: u32,
#endif
}

// An element's place in each operand.
alias Places = array<u32, OPERANDS>;

struct Job {
    exists: bool, // Surplus invocations still meet their team at its barriers.
    thread: u32, // Neighbours in this numbering share a subgroup, which local_invocation_index does not promise.
    lane: u32,
    first: u32, // the chunk's first position along the row
    count: u32, // its length, which is 0 if the job does not exist
    start: Places, // of position 0
}

fn job_of(invocation: Invocation, subgroup_size: u32) -> Job {
#if SUBGROUPS
    let thread = invocation.subgroup * subgroup_size + invocation.in_subgroup;
#else
    let thread = invocation.index;
#endif
#if SOLO
    let chunk = 0u;
    let rest0 = invocation.group.x * WORKGROUP_SIZE + thread;
#else
    let team_bits = params.across_bits + params.lane_bits;
    var tile = invocation.group.x * ({{WORKGROUP_SIZE}}u >> team_bits) + (thread >> team_bits);
    var chunk = 0u;
    if params.side{{RANK - 1}} > 1u { // Dividing would be much of the work on short rows.
        chunk = tile / params.tiles;
        tile -= chunk * params.tiles;
    }
    let rest0 = ((tile << params.across_bits) + (thread & ((1u << params.across_bits) - 1u))) * COLUMNS;
#endif
#for axis in 0..KEPT - 1
    let rest{{axis + 1}} = rest{{axis}} / params.side{{axis}};
    let along{{axis}} = rest{{axis}} - rest{{axis + 1}} * params.side{{axis}};
#endfor
    let along{{KEPT - 1}} = rest{{KEPT - 1}};

    var start = Places();
#for i in 0..OPERANDS
    start[{{i}}] = params.offset{{i}} + chunk * params.stride{{i}}_{{RANK - 1}};
#for axis in 0..KEPT
    start[{{i}}] += along{{axis}} * params.stride{{i}}_{{axis}};
#endfor
#endfor
#if SOLO
    return Job(rest0 < params.rows, thread, 0u, 0u, SOLO, start);
#else
    let exists = rest0 < params.rows && chunk < params.side{{RANK - 1}};
    let lane = (thread >> params.across_bits) & ((1u << params.lane_bits) - 1u);
    let first = chunk * params.chunk_length;
    return Job(exists, thread, lane, first, select(0u, min(params.chunk_length, params.length - first), exists), start);
#endif
}

fn locate(start: Places, position: u32) -> Places {
    let rest{{KEPT}} = position;
#for axis in KEPT..RANK - 2
    let rest{{axis + 1}} = rest{{axis}} / params.side{{axis}};
    let along{{axis}} = rest{{axis}} - rest{{axis + 1}} * params.side{{axis}};
#endfor
    let along{{RANK - 2}} = rest{{RANK - 2}};
    var places = start;
#for i in 0..OPERANDS
#for axis in KEPT..RANK - 1
    places[{{i}}] += along{{axis}} * params.stride{{i}}_{{axis}};
#endfor
#endfor
    return places;
}
