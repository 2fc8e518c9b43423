// Copies rows of bytes so that they lie another distance apart. A texture's rows travel in multiples of 256
// bytes, and an array's have no gaps. Each invocation makes one word of the result.
struct Params { words: u32, rows: u32, row_bytes: u32, source_step: u32, result_step: u32 }

@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> result: array<u32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(256)
fn respace_rows(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= params.words { return; }
    var word = 0u;
    for (var byte = 0u; byte < 4; byte++) {
        let row = (4 * id.x + byte) / params.result_step;
        let column = (4 * id.x + byte) % params.result_step;
        if row < params.rows && column < params.row_bytes {
            let at = row * params.source_step + column;
            word |= extractBits(source[at / 4], at % 4 * 8, 8) << (8 * byte);
        }
    }
    result[id.x] = word;
}
