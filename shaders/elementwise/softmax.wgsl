// An element's share of a softmax, given its row's greatest element and sum of exponentials.

#include "floats.wgsl"
#if FLOATS > 1 || FLOAT0 == f64
#include "exponentials.wgsl"
#endif

#for i in 0..FLOATS
#define F FLOAT{{i}}
// `decay` is exp(x) for x <= 0. Near 0, where the large shares are, WGSL's own is accurate.
#if F == f32
const LOWEST_f32 = -0x1.fffffep127f;
fn decay_f32(x: f32) -> f32 { return exp(x); }
#else
const LOWEST_f64 = -0x1.fffffffffffffp1023lf;
fn decay_f64(x: f64) -> f64 { return exp_f64(x); }
#endif

fn share_{{F}}(x: F, greatest: F, total: F) -> F {
    return select(nan_{{F}}(), decay_{{F}}(x - greatest) * (1 / total), is_ordinary_{{F}}(total));
}
#endfor
