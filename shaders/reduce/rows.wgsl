// Reduces along an axis whose elements are neighbours in memory.
// A team's lanes take turns to load vectors of four, eight at a time. The few elements before the first
// aligned vector and after the last are loaded singly, so a row may start and end anywhere.
// Defines: those of operands.wgsl.

#define HELD 1
#include "operands.wgsl"

fn quad_state(quad: vec4<Loaded>, position: u32) -> State {
    return combine(
        combine(state_of(quad.x, position), state_of(quad.y, position + 1u)),
        combine(state_of(quad.z, position + 2u), state_of(quad.w, position + 3u)),
    );
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn reduce_rows(invocation: Invocation) {
    let job = job_of(invocation);
    let lanes = 1u << params.along_bits;
    let start = job.source + job.first;
    let head = min((4u - start % 4u) % 4u, job.count);
    let quad_count = (job.count - head) / 4u;
    let first_quad = (start + head) / 4u;
    let position = job.first + head;

    var state = identity();
    var i = job.lane;
    for (; i + 7u * lanes < quad_count; i += 8u * lanes) {
#for n in 0..8
        let quad{{n}} = load_quad(first_quad + i + {{n}}u * lanes);
#endfor
#for n in 0..8
        let s{{n}} = quad_state(quad{{n}}, position + 4u * (i + {{n}}u * lanes));
#endfor
        state = combine(state, combine_eight(s0, s1, s2, s3, s4, s5, s6, s7));
    }
    for (; i < quad_count; i += lanes) {
        state = combine(state, quad_state(load_quad(first_quad + i), position + 4u * i));
    }
    for (var loose = job.lane; loose < job.count - 4u * quad_count; loose += lanes) {
        let skip = select(loose + 4u * quad_count, loose, loose < head);
        state = combine(state, state_of(load(start + skip), job.first + skip));
    }
    deliver(Held(state), job, invocation);
}
