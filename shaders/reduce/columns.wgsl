// Reduces along an axis of any stride.
// Invocations across a team load neighbouring columns, WIDTH (1 or 4) each, and those along it take turns
// down the axis, eight loads at a time. Defines: those of operands.wgsl.

#define HELD WIDTH
#include "operands.wgsl"

#if WIDTH == 4
fn load_columns(index: u32) -> vec4<Loaded> { return load_quad(index / 4u); }
#else
fn load_columns(index: u32) -> array<Loaded, 1> { return array(load(index)); }
#endif

@compute @workgroup_size(WORKGROUP_SIZE)
fn reduce_columns(invocation: Invocation) {
    let job = job_of(invocation);
    let lanes = 1u << params.along_bits;
    let end = job.first + job.count;

    var held = Held();
#for k in 0..WIDTH
    held[{{k}}] = identity();
#endfor
    var i = job.first + job.lane;
    for (; i + 7u * lanes < end; i += 8u * lanes) {
#for n in 0..8
        let position{{n}} = i + {{n}}u * lanes;
        let row{{n}} = load_columns(job.source + position{{n}} * params.along.source);
#endfor
#for k in 0..WIDTH
        held[{{k}}] = combine(held[{{k}}], combine_eight(
#for n in 0..8
            state_of(row{{n}}[{{k}}], position{{n}}),
#endfor
        ));
#endfor
    }
    for (; i < end; i += lanes) {
        let row = load_columns(job.source + i * params.along.source);
#for k in 0..WIDTH
        held[{{k}}] = combine(held[{{k}}], state_of(row[{{k}}], i));
#endfor
    }
    deliver(held, job, invocation);
}
