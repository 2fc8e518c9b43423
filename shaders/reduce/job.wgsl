// Gives each invocation its place in a reduction or a softmax. `planning/teams.py` fills in `params`.
// A team is `across` x `along` invocations, and a workgroup holds one or more teams. A team's job is one chunk
// of the axis being reduced, for one tile of neighbouring columns.
// Defines: WORKGROUP_SIZE, OUTER_AXES, SUBGROUPS.

// Strides count elements. A negative one wraps round, and so does the arithmetic on it.
struct Axis {
    length: u32,
    source: u32,
    sink: u32,
    extra: u32, // for argmax, the flat index; for softmax, the statistics
}

struct Params {
    start: Axis, // where each operand starts; `length` is the number of jobs
    along: Axis,
    across: Axis, // its strides step from one invocation to the next
    across_bits: u32,
    along_bits: u32,
    tiles: u32,
    chunks: u32,
    chunk_length: u32,
    resume: u32, // whether an earlier launch left partial results in the sink
    count_low: u32, // the elements behind each result
    count_high: u32,
    outer: array<Axis, OUTER_AXES>, // the fastest first
}

@group(0) @binding(0) var<uniform> params: Params;

struct Invocation {
    @builtin(workgroup_id) group: vec3u,
#if SUBGROUPS
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_size) subgroup_size: u32,
    @builtin(subgroup_invocation_id) in_subgroup: u32,
#else
    @builtin(local_invocation_index) index: u32,
#endif
}

// Neighbours in this numbering share a subgroup, which WGSL does not promise of local_invocation_index.
fn thread_of(invocation: Invocation) -> u32 {
#if SUBGROUPS
    return invocation.subgroup * invocation.subgroup_size + invocation.in_subgroup;
#else
    return invocation.index;
#endif
}

struct Job {
    exists: bool, // Surplus invocations still meet their team at its barriers.
    lane: u32, // this invocation's place along the team
    chunk: u32,
    first: u32, // the chunk's first position along the axis
    count: u32, // its length, which is 0 if the job does not exist
    source: u32, // where position 0 lies in each operand
    sink: u32,
    extra: u32,
}

fn job_of(invocation: Invocation) -> Job {
    let thread = thread_of(invocation);
    let team_bits = params.across_bits + params.along_bits;
    var rest = invocation.group.x * ({{WORKGROUP_SIZE}}u >> team_bits) + (thread >> team_bits);
    let in_grid = rest < params.start.length;

    // Dividing would be most of the work on short rows, so axes of length 1 skip it.
    var column = thread & ((1u << params.across_bits) - 1u);
    if params.tiles > 1u {
        column += (rest % params.tiles) << params.across_bits;
        rest /= params.tiles;
    }
    var chunk = 0u;
    if params.chunks > 1u {
        chunk = rest % params.chunks;
        rest /= params.chunks;
    }
    var place = strides_of(params.start) + column * strides_of(params.across);
#for i in 0..OUTER_AXES - 1
    place += (rest % params.outer[{{i}}].length) * strides_of(params.outer[{{i}}]);
    rest /= params.outer[{{i}}].length;
#endfor
    place += rest * strides_of(params.outer[OUTER_AXES - 1]);

    let exists = in_grid && column < params.across.length;
    let lane = (thread >> params.across_bits) & ((1u << params.along_bits) - 1u);
    let first = min(chunk * params.chunk_length, params.along.length);
    let count = select(0u, min(params.chunk_length, params.along.length - first), exists);
    return Job(exists, lane, chunk, first, count, place.x, place.y, place.z);
}

fn strides_of(axis: Axis) -> vec3u {
    return vec3u(axis.source, axis.sink, axis.extra);
}
