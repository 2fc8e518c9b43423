// Zeroes the counters and flags that another kernel is about to use, one word to an invocation.

@group(0) @binding(0) var<uniform> params: u32;  // the number of words
@group(0) @binding(1) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(256)
fn clear_words(@builtin(global_invocation_id) id: vec3u) {
    if id.x < params {
        words[id.x] = 0u;
    }
}
