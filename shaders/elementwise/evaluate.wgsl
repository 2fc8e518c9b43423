// Computing elementwise results, four elements at a time.
// BODY has statements that end in the results, from `xi` and `params.numberj`. It takes the defines of
// operands.wgsl, and DENSEi for an operand that is one run in the order of the axes.

#include "operands.wgsl"

struct Results {
#for i in 0..RESULTS
    result{{i}}: VALUE{{i}},
#endfor
}

fn evaluate(
#for i in 0..OPERANDS
#if READ{{i}}
    x{{i}}: VALUE{{i}},
#endif
#endfor
) -> Results {
    BODY
}

// Evaluate four elements, and store those that are valid.
fn finish(
#for i in 0..OPERANDS
#if READ{{i}}
    x{{i}}: array<VALUE{{i}}, 4>,
#endif
#if i < RESULTS
    at{{i}}: vec4u,
#endif
#endfor
    valid: vec4<bool>,
) {
#for lane in 0..4
    let r{{lane}} = evaluate(
#for i in 0..OPERANDS
#if READ{{i}}
        x{{i}}[lane],
#endif
#endfor
    );
#endfor
#for i in 0..RESULTS
    store{{i}}(at{{i}}, valid, r0.result{{i}}, r1.result{{i}}, r2.result{{i}}, r3.result{{i}});
#endfor
}

#ifndef TILE
// Load, evaluate and store the four elements at `index`, which counts along the axes from the fastest.
fn finish_at(index: vec4u, valid: vec4<bool>) {
    let rest0 = index;
#for axis in 0..RANK - 1
    let rest{{axis + 1}} = rest{{axis}} / params.side{{axis}};
    let along{{axis}} = rest{{axis}} - rest{{axis + 1}} * params.side{{axis}};
#endfor
    let along{{RANK - 1}} = rest{{RANK - 1}};

#for i in 0..OPERANDS
#if DENSE{{i}}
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
    );
}
#endif
