// An elementwise expression in which some operands run along axis 1 and the results along axis 0.
// Each workgroup takes one TILE by TILE square, and turns those operands in workgroup memory.
// It takes the defines of evaluate.wgsl, WIDTH, TILE, ADJACENT as in rows.wgsl, and CROSSESi for an operand
// that runs along axis 1.

#include "evaluate.wgsl"

struct Params {
#include "fields.wgsl"
}

#define PASSES (TILE * TILE / (4 * WIDTH))

#for i in 0..OPERANDS
#if CROSSES{{i}}
// The extra column keeps a column's cells in different memory banks.
var<workgroup> tile{{i}}: array<VALUE{{i}}, TILE * (TILE + 1)>;
#endif
#endfor

// Four cells of the tile. `along` is the axis that the operand in hand runs along.
struct Cells {
    along: vec4u,
    across: vec4u,
    valid: vec4<bool>,
}

// `room` is how much of the tensor is left from the tile's corner, along and across.
fn cells_of(unit: u32, adjacent: bool, room: vec2u) -> Cells {
    let along = select(vec4u(unit % TILE), unit % (TILE / 4) * 4u + LANES, adjacent);
    let across = select(unit / TILE + LANES * (TILE / 4), vec4u(unit / (TILE / 4)), adjacent);
    let valid = (along < room.xxxx) & (across < room.yyyy);
    return Cells(select(along.xxxx, along, valid), select(across.xxxx, across, valid), valid);
}

@compute @workgroup_size(WIDTH)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let sides = vec2u(params.side0, params.side1);
    let tiles = (sides + (TILE - 1)) / TILE;
    let corner = vec2u(group.x % tiles.x, group.x / tiles.x % tiles.y) * TILE;
    let room = sides - corner;
    let along0 = corner.x;
    let along1 = corner.y;
    var rest = group.x / tiles.x / tiles.y;
#for axis in 2..RANK
    let along{{axis}} = rest % params.side{{axis}};
    rest /= params.side{{axis}};
#endfor
#for i in 0..OPERANDS
    var start{{i}} = params.offset{{i}};
#for axis in 0..RANK
    start{{i}} += along{{axis}} * params.stride{{i}}_{{axis}};
#endfor
#endfor

#for i in 0..OPERANDS
#if CROSSES{{i}}
#for step in 0..PASSES
    {
#if MODE{{i}} == vector
        let cells = cells_of(thread + step * WIDTH, true, room.yx);
#else
        let cells = cells_of(thread + step * WIDTH, false, room.yx);
#endif
        if cells.valid.x {
            let at = start{{i}} + cells.along * params.stride{{i}}_1 + cells.across * params.stride{{i}}_0;
            let values = load{{i}}(at, true);
            let cell = cells.along * (TILE + 1) + cells.across;
#for lane in 0..4
            tile{{i}}[cell[lane]] = values[lane];
#endfor
        }
    }
#endfor
#endif
#endfor
    workgroupBarrier();

    for (var unit = thread; unit < TILE * TILE / 4; unit += WIDTH) {
#if ADJACENT
        let cells = cells_of(unit, true, room);
#else
        let cells = cells_of(unit, false, room);
#endif
        if !cells.valid.x { continue; }
        let cell = cells.across * (TILE + 1) + cells.along;
#for i in 0..OPERANDS
        let at{{i}} = start{{i}} + cells.along * params.stride{{i}}_0 + cells.across * params.stride{{i}}_1;
#endfor
        finish(
#for i in 0..OPERANDS
#if CROSSES{{i}}
            array(
#for lane in 0..4
                tile{{i}}[cell[lane]],
#endfor
            ),
#elif READ{{i}}
            load{{i}}(at{{i}}, true),
#endif
#if i < RESULTS
            at{{i}},
#endif
#endfor
            cells.valid,
        );
    }
}
