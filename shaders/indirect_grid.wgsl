// Turns the three workgroup counts that another kernel wrote into an indirect launch, in one invocation.
// It folds a grid that is wider than the adapter's dispatch, as runtime/grid.py does for a direct launch.
// A grid too large for 32-bit ids runs nothing, and is recorded for the host to report.

struct Params {
    most: vec3u,  // workgroups along each axis
    most_in_all: u32,
    first: u32,  // the index of the counts
    widest_dispatch: u32,
    dispatch_index: u32,  // where in `grid` the dispatch goes
    kernel: u32,  // the host's number for it, which is never 0
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> counts: array<u32>;
// It starts with what the launch's hidden uniform holds: the counts and their product.
@group(0) @binding(2) var<storage, read_write> grid: array<u32>;
@group(0) @binding(3) var<storage, read_write> refused: vec4u;

fn divide_up(count: u32, parts: u32) -> u32 {
    return (count - 1u) / parts + 1u;
}

@compute @workgroup_size(1)
fn indirect_grid() {
    var wanted = vec3u(counts[params.first], counts[params.first + 1u], counts[params.first + 2u]);
    if any(wanted == vec3u()) {
        wanted = vec3u();
    } else if any(wanted > params.most) || wanted.x > params.most_in_all / wanted.y / wanted.z {
        refused = vec4u(wanted, params.kernel);
        wanted = vec3u();
    }
    let total = wanted.x * wanted.y * wanted.z;
    var dispatch = wanted;
    if any(wanted > vec3u(params.widest_dispatch)) {
        let rows = divide_up(total, params.widest_dispatch);
        dispatch.z = divide_up(rows, params.widest_dispatch);
        dispatch.y = divide_up(rows, dispatch.z);
        dispatch.x = divide_up(total, dispatch.y * dispatch.z);
    }
    for (var axis = 0u; axis < 3u; axis++) {
        grid[axis] = wanted[axis];
        grid[params.dispatch_index + axis] = dispatch[axis];
    }
    grid[3] = total;
}
