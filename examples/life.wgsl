// One generation of Conway's game of life, on a board whose edges wrap around. A cell is 1 if it lives.
struct Board { width: u32, height: u32 }

@group(0) @binding(0) var<storage, read> cells: array<u32>;
@group(0) @binding(1) var<storage, read_write> next: array<u32>;
@group(0) @binding(2) var<uniform> board: Board;

// The first generation comes from the lowest bit, so that random words make a random board.
fn lives(x: u32, y: u32) -> u32 {
    return cells[y % board.height * board.width + x % board.width] & 1;
}

//! run: --threads 160,120 --in cells=rand --in board=threads.x,threads.y --swap cells,next
@compute @workgroup_size(16, 16)
fn generation(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= board.width || id.y >= board.height { return; }
    var block = 0u;
    for (var i = 0u; i < 9; i++) {
        block += lives(id.x + board.width - 1 + i % 3, id.y + board.height - 1 + i / 3);
    }
    next[id.y * board.width + id.x] = u32(block == 3 || block - lives(id.x, id.y) == 3);
}
