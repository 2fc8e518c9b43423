// Resets a buffer that the autotuner lets a kernel write, one word to an invocation.

@group(0) @binding(0) var<storage, read> original: array<u32>;
@group(0) @binding(1) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(256)
fn restore(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&words) { words[id.x] = original[id.x]; }
}

// The pattern is NaN as a float of any width, and an unlikely result as an integer.
@compute @workgroup_size(256)
fn poison(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&words) { words[id.x] = 0x7ffa7ffau; }
}
