// Barriers, atomics and SIMD-group functions. Invocations are fibers on one thread, so plain memory is atomic.
#pragma once

#include "invocation.h"
#include "metal_math.h"

namespace cpu {
inline Invocation* const* running;
}  // namespace cpu

namespace metal {

enum class mem_flags { mem_none, mem_device, mem_threadgroup, mem_texture };
inline void threadgroup_barrier(mem_flags) { (*cpu::running)->barrier(); }

// ---- Atomics

enum memory_order { memory_order_relaxed };

template <class T> struct atomic {
    using type = T;
    volatile T value;  // so that an optimizer keeps each access
    atomic(const atomic&) = delete;
    void operator=(const atomic&) = delete;
};
using atomic_int = atomic<int>;
using atomic_uint = atomic<uint>;
using atomic_float = atomic<float>;
using atomic_ulong = atomic<ulong>;

// Metal's 64-bit atomics have only a minimum and a maximum, and neither returns a value.
template <class T> using word_only = only_if<sizeof(T) == 4>;
inline void atomic_min_explicit(atomic_ulong* at, ulong b, memory_order) { at->value = min(ulong(at->value), b); }
inline void atomic_max_explicit(atomic_ulong* at, ulong b, memory_order) { at->value = max(ulong(at->value), b); }

template <class T, word_only<T> = 0> T atomic_load_explicit(const atomic<T>* at, memory_order) { return at->value; }

#define ATOMIC_UPDATE(name, formula)                                                       \
    template <class T, word_only<T> = 0>                                                   \
    T atomic_##name##_explicit(atomic<T>* at, typename atomic<T>::type b, memory_order) {  \
        T a = at->value;                                                                   \
        at->value = formula;                                                               \
        return a;                                                                          \
    }
ATOMIC_UPDATE(store, b) ATOMIC_UPDATE(exchange, b)
ATOMIC_UPDATE(fetch_add, a + b) ATOMIC_UPDATE(fetch_sub, a - b)
ATOMIC_UPDATE(fetch_min, min(a, b)) ATOMIC_UPDATE(fetch_max, max(a, b))
ATOMIC_UPDATE(fetch_and, a & b) ATOMIC_UPDATE(fetch_or, a | b) ATOMIC_UPDATE(fetch_xor, a ^ b)
#undef ATOMIC_UPDATE

template <class T, word_only<T> = 0>
bool atomic_compare_exchange_weak_explicit(atomic<T>* at, T* expected, T desired, memory_order, memory_order) {
    bool equal = at->value == *expected;
    if (equal) at->value = desired;
    else *expected = at->value;
    return equal;
}

// ---- SIMD-groups. The caller's line tells the runner which lanes are at the same call.

#define CALL_SITE int line = __builtin_LINE()

inline uint own_lane() { return (*cpu::running)->thread_index_in_simdgroup; }

template <class T> struct simd_values {
    static_assert(sizeof(scalar_of<T>) <= 4 && !__is_same(scalar_of<T>, bool),
                  "Metal's SIMD-group functions take neither 64-bit integers nor bool");
    const cpu::Exchange& exchange;

    simd_values(T own, int line) : exchange((*cpu::running)->exchange(line, &own, sizeof(T))) {}
    bool has(uint index) const { return index < cpu::SIMD_WIDTH && exchange.active >> index & 1; }
    // Metal leaves the value of an absent lane undefined, so it is made conspicuous.
    T operator[](uint index) const {
        T value;
        if (has(index)) __builtin_memcpy(&value, exchange.values[index], sizeof(T));
        else __builtin_memset(&value, 0x7b, sizeof(T));
        return value;
    }
    template <class Function> T fold(Function function, uint end, T if_none) const {
        T result = if_none;
        for (uint index = 0, seen = 0; index < end; index++)
            if (has(index)) result = seen++ ? function(result, (*this)[index]) : (*this)[index];
        return result;
    }
};

#define SIMD_FOLD(name, end, if_none, formula)                                                    \
    template <class V, class T = plain<V>> T simd_##name(V x, CALL_SITE) {                        \
        return simd_values<T>(x, line).fold([](T a, T b) { return T(formula); }, end, T(if_none)); \
    }
SIMD_FOLD(sum, cpu::SIMD_WIDTH, 0, a + b) SIMD_FOLD(product, cpu::SIMD_WIDTH, 1, a * b)
SIMD_FOLD(min, cpu::SIMD_WIDTH, 0, min(a, b)) SIMD_FOLD(max, cpu::SIMD_WIDTH, 0, max(a, b))
SIMD_FOLD(and, cpu::SIMD_WIDTH, 0, a & b) SIMD_FOLD(or, cpu::SIMD_WIDTH, 0, a | b)
SIMD_FOLD(xor, cpu::SIMD_WIDTH, 0, a ^ b) SIMD_FOLD(broadcast_first, cpu::SIMD_WIDTH, 0, a)
SIMD_FOLD(prefix_exclusive_sum, own_lane(), 0, a + b) SIMD_FOLD(prefix_inclusive_sum, own_lane() + 1, 0, a + b)
SIMD_FOLD(prefix_exclusive_product, own_lane(), 1, a * b)
SIMD_FOLD(prefix_inclusive_product, own_lane() + 1, 1, a * b)
#undef SIMD_FOLD

#define SIMD_READ(name, source)                                                \
    template <class V, class T = plain<V>> T name(V x, ushort n, CALL_SITE) {  \
        return simd_values<T>(x, line)[source];                                \
    }
SIMD_READ(simd_broadcast, n) SIMD_READ(simd_shuffle, n) SIMD_READ(simd_shuffle_xor, own_lane() ^ n)
SIMD_READ(simd_shuffle_up, own_lane() >= n ? own_lane() - n : own_lane())
SIMD_READ(simd_shuffle_down, own_lane() + n < cpu::SIMD_WIDTH ? own_lane() + n : own_lane())
SIMD_READ(quad_broadcast, (own_lane() & ~3u) + n) SIMD_READ(quad_shuffle_xor, own_lane() ^ n)
#undef SIMD_READ

inline ulong simd_ballot(bool vote, CALL_SITE) { return simd_or(uint(vote) << own_lane(), line); }
inline bool simd_any(bool vote, CALL_SITE) { return simd_ballot(vote, line) != 0; }
inline bool simd_all(bool vote, CALL_SITE) { return !simd_any(!vote, line); }
inline void simdgroup_barrier(mem_flags, CALL_SITE) { simd_ballot(true, line); }
#undef CALL_SITE

}  // namespace metal
