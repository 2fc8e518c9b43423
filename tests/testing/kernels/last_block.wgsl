// The sum of all values. The workgroup that finishes last copies it to the result.
struct State { sum: atomic<u32>, finished: atomic<u32> }
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> state: State;
@group(0) @binding(2) var<storage, read_write> result: atomic<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) local: u32,
        @builtin(num_workgroups) groups: vec3u) {
    if id.x < arrayLength(&x) { atomicAdd(&state.sum, x[id.x]); }
    storageBarrier();
    if local == 0 && atomicAdd(&state.finished, 1u) == groups.x - 1 {
        atomicStore(&result, atomicLoad(&state.sum));
    }
}
