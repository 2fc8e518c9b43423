// Elementwise expressions over operands with any strides: the sequential and the blocked pattern.
// Each invocation takes four elements. They are ADJACENT if a result is stored as vectors, and otherwise
// a workgroup apart, so that neighbouring invocations still touch neighbouring memory.
// It also takes WIDTH and the defines of evaluate.wgsl.

#include "evaluate.wgsl"

struct Params {
#include "fields.wgsl"
    count: u32,
}

@compute @workgroup_size(WIDTH)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
#if ADJACENT
    let wanted = 4u * (group.x * WIDTH + thread) + LANES;
#else
    let wanted = 4u * group.x * WIDTH + thread + LANES * WIDTH;
#endif
    let valid = wanted < vec4u(params.count);
    if valid.x {
        finish_at(select(wanted.xxxx, wanted, valid), valid);
    }
}
