// An elementwise expression over operands with any strides: the sequential and the blocked pattern.
// Each invocation takes four elements. They are ADJACENT if a result is stored as vectors, and otherwise
// a workgroup apart, so that neighbouring invocations still touch neighbouring memory.
// It takes the defines of operands.wgsl, WIDTH, and DENSEi for an operand that is one run in walking order.
// If EXACT, all operands are dense vectors that fill their bindings, which spares the launch its uniform.

#include "operands.wgsl"

@compute @workgroup_size(WIDTH)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
#if ADJACENT
    let wanted = 4u * (group.x * WIDTH + thread) + LANES;
#else
    let wanted = 4u * group.x * WIDTH + thread + LANES * WIDTH;
#endif

#if EXACT
    if wanted.x / 4u >= arrayLength(&data0) { return; }
    let valid = vec4(true);
    let index = wanted;
    let position = index;
#else
    let valid = wanted < vec4u(params.count);
    if !valid.x { return; }
    let index = select(wanted.xxxx, wanted, valid);
    let position = params.origin + index;

    let rest0 = index;
#for axis in 0..RANK - 1
    let rest{{axis + 1}} = rest{{axis}} / params.side{{axis}};
    let along{{axis}} = rest{{axis}} - rest{{axis + 1}} * params.side{{axis}};
#endfor
    let along{{RANK - 1}} = rest{{RANK - 1}};
#endif

#for i in 0..OPERANDS
#if EXACT
    let at{{i}} = index;
#elif DENSE{{i}}
    let at{{i}} = params.offset{{i}} + index;
#else
    var at{{i}} = vec4u(params.offset{{i}});
#for axis in 0..RANK
    at{{i}} += along{{axis}} * params.stride{{i}}_{{axis}};
#endfor
#endif
#endfor

    finish(
#for i in 0..OPERANDS
#if READ{{i}}
        load{{i}}(at{{i}}, valid.w),
#endif
#if i < RESULTS
        at{{i}},
#endif
#endfor
        valid,
        position,
    );
}
