// What the runner and a compiled kernel share.
#pragma once

namespace cpu {

constexpr unsigned SIMD_WIDTH = 32;
constexpr unsigned BUFFER_SLOTS = 31 + 16 + 2 * 128;  // with those that carry samplers and textures

// The values that the lanes of one SIMD-group brought to one call.
struct Exchange {
    alignas(16) char values[SIMD_WIDTH][16];
    unsigned active;  // one bit for each lane that took part
};

// The running invocation. Its first members are named after the attributes of a kernel's parameters.
struct Invocation {
    unsigned thread_position_in_grid[3], thread_position_in_threadgroup[3], threadgroup_position_in_grid[3];
    unsigned threadgroups_per_grid[3], threads_per_threadgroup[3];
    unsigned thread_index_in_threadgroup, thread_index_in_simdgroup, simdgroup_index_in_threadgroup;
    unsigned threads_per_simdgroup, simdgroups_per_threadgroup;

    char** buffers;
    char** threadgroup_memory;
    // Both suspend the caller until the others have arrived.
    void (*barrier)();
    const Exchange& (*exchange)(int line, const void* value, unsigned size);
};

}  // namespace cpu
