// Combines the states of the invocations along a team, and gives each of them the result.
// Partners swap states at doubling distances: by shuffle within a subgroup, and through workgroup memory beyond
// it. The order is fixed, so results repeat bit for bit.
// Needs `State` and `combine`. Defines: HELD (the states that each invocation has), and those of job.wgsl.

#include "job.wgsl"

alias Held = array<State, HELD>;

var<workgroup> swapped: array<State, HELD * WORKGROUP_SIZE>;

fn combine_along_team(own: Held, invocation: Invocation) -> Held {
    let thread = thread_of(invocation);
    let team_size = 1u << (params.across_bits + params.along_bits);
    var held = own;
    var reach = 1u << params.across_bits;
#if SUBGROUPS
    for (; reach < min(team_size, invocation.subgroup_size); reach *= 2u) {
#for k in 0..HELD
        held[{{k}}] = combine(held[{{k}}], subgroupShuffleXor(held[{{k}}], reach));
#endfor
    }
#endif
    for (; reach < team_size; reach *= 2u) {
#for k in 0..HELD
        swapped[{{k * WORKGROUP_SIZE}}u + thread] = held[{{k}}];
#endfor
        workgroupBarrier();
#for k in 0..HELD
        held[{{k}}] = combine(held[{{k}}], swapped[{{k * WORKGROUP_SIZE}}u + (thread ^ reach)]);
#endfor
        workgroupBarrier();
    }
    return held;
}
