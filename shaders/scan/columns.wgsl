// Cumulative sums down the middle axis of (outer, length, inner). Each invocation walks one chunk of one
// column, and neighbours read neighbouring columns. With several chunks, `sum_chunks` comes first and its
// result is scanned in turn to give `carries`.
// Defines: those of operation.wgsl; BATCH, the loads in flight; CARRIED; INITIAL, if each column of the result starts with NOTHING.

#include "operation.wgsl"

struct Params {
    threads: u32,
    length: u32,
    inner: u32,
    chunk_size: u32,
    chunks: u32,
    source_skip: u32,
    result_skip: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> source: array<T>;
@group(0) @binding(2) var<storage, read_write> result: array<T>;
@group(0) @binding(3) var<storage, read> carries: array<T>;

struct Chunk {
    slab: u32,
    number: u32,
    start: u32,
    size: u32,
}

fn chunk_of(thread: u32) -> Chunk {
    let row = thread / params.inner;
    let slab = row / params.chunks;
    let number = row % params.chunks;
    let skipped = number * params.chunk_size;
    let start = (slab * params.length + skipped) * params.inner + thread % params.inner;
    return Chunk(slab, number, start, min(params.chunk_size, params.length - skipped));
}

fn element(chunk: Chunk, step: u32) -> T {
    if step >= chunk.size {
        return NOTHING;
    }
    return source[params.source_skip + chunk.start + step * params.inner];
}

@compute @workgroup_size(256)
fn sum_chunks(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= params.threads {
        return;
    }
    let chunk = chunk_of(id.x);
    var sum = NOTHING;
    for (var step = 0u; step < chunk.size; step += BATCH) {
        var part = NOTHING;
        #for k in 0..BATCH
        part = joined(part, element(chunk, step + {{k}}u));
        #endfor
        sum = joined(sum, part);
    }
    result[params.result_skip + id.x] = sum;
}

@compute @workgroup_size(256)
fn scan_chunks(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= params.threads {
        return;
    }
    let chunk = chunk_of(id.x);
    var start = params.result_skip + chunk.start;
#if INITIAL
    start += (chunk.slab + 1u) * params.inner;
    if chunk.number == 0u {
        result[start - params.inner] = NOTHING;
    }
#endif
    var carry = NOTHING;
#if CARRIED
    if chunk.number > 0u {
        carry = carries[id.x - params.inner];
    }
#endif
    var sum = NOTHING;
    for (var step = 0u; step < chunk.size; step += BATCH) {
        #for k in 0..BATCH
        let loaded{{k}} = element(chunk, step + {{k}}u);
        #endfor
        #for k in 0..BATCH
        sum = joined(sum, loaded{{k}});
        if step + {{k}}u < chunk.size {
            result[start + (step + {{k}}u) * params.inner] = joined(carry, sum);
        }
        #endfor
    }
}
