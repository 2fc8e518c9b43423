// Metal's common, integer, geometric and packing functions, written from their definitions in chapter 6.
#pragma once

#include "metal_types.h"

namespace metal {

// Each macro defines a function for scalars and vectors from its scalar formula, in `a`, `b` and `c` of type T.
// The first argument decides the type, and `allowed` refuses the types for which Metal has no overload.
#define FUNCTION1(name, allowed, formula)                                                     \
    template <class V, class T = scalar_of<V>, only_if<allowed<V>> = 0> plain<V> name(V x) {  \
        return each([](T a) { return T(formula); }, x);                                       \
    }
#define FUNCTION2(name, allowed, formula)                                                                 \
    template <class V, class T = scalar_of<V>, only_if<allowed<V>> = 0> plain<V> name(V x, plain<V> y) {  \
        return each([](T a, T b) { return T(formula); }, x, y);                                           \
    }
#define FUNCTION3(name, allowed, formula)                                \
    template <class V, class T = scalar_of<V>, only_if<allowed<V>> = 0>  \
    plain<V> name(V x, plain<V> y, plain<V> z) {                         \
        return each([](T a, T b, T c) { return T(formula); }, x, y, z);  \
    }
#define FROM_LIBM(name) FUNCTION1(name, is_float, __builtin_##name##f(a))

FROM_LIBM(sin) FROM_LIBM(cos) FROM_LIBM(tan) FROM_LIBM(asin) FROM_LIBM(acos) FROM_LIBM(atan)
FROM_LIBM(sinh) FROM_LIBM(cosh) FROM_LIBM(tanh) FROM_LIBM(asinh) FROM_LIBM(acosh) FROM_LIBM(atanh)
FROM_LIBM(exp) FROM_LIBM(exp2) FROM_LIBM(log) FROM_LIBM(log2) FROM_LIBM(sqrt)
FROM_LIBM(ceil) FROM_LIBM(floor) FROM_LIBM(rint) FROM_LIBM(trunc)

FUNCTION1(abs, is_float, __builtin_fabsf(a))
FUNCTION1(abs, is_integer, a < 0 ? -a : a)
FUNCTION2(min, is_float, __builtin_fminf(a, b))
FUNCTION2(min, is_integer, b < a ? b : a)
FUNCTION2(max, is_float, __builtin_fmaxf(a, b))
FUNCTION2(max, is_integer, a < b ? b : a)
FUNCTION3(clamp, is_numeric, min(max(a, b), c))
FUNCTION1(saturate, is_float, clamp(a, 0, 1))
FUNCTION1(sign, is_float, (a > 0) - (a < 0))
FUNCTION1(fract, is_float, min(a - floor(a), sizeof(T) == 2 ? 0x1.ffcp-1f : 0x1.fffffep-1f))
FUNCTION1(rsqrt, is_float, 1 / __builtin_sqrtf(a))
FUNCTION2(atan2, is_float, __builtin_atan2f(a, b))
FUNCTION2(pow, is_float, __builtin_powf(a, b))
FUNCTION2(fmod, is_float, __builtin_fmodf(a, b))
FUNCTION2(step, is_float, b < a ? 0 : 1)
FUNCTION3(fma, is_float, __builtin_fmaf(a, b, c))
FUNCTION3(mix, is_float, a + (b - a) * c)

inline float hermite(float t) { return t * t * (3 - 2 * t); }
FUNCTION3(smoothstep, is_float, hermite(saturate((c - a) / (b - a))))

template <class V, class Exponent> plain<V> ldexp(V x, Exponent exponent) {
    return each([](float a, int by) { return scalar_of<V>(__builtin_ldexpf(a, by)); }, x, exponent);
}
template <class V> plain<V> modf(V x, plain<V>& whole) {
    whole = trunc(x);
    return x - whole;
}
template <class V, class Exponent> plain<V> frexp(V x, Exponent& exponent) {
    exponent = each([](float a) { int found; __builtin_frexpf(a, &found); return found; }, x);
    return ldexp(x, -exponent);
}

// ---- Bits

template <class T> constexpr uint width = 8 * sizeof(T);
template <class T> ulong bits_of(T value) { return ulong(value) & ~0ul >> (64 - width<T>); }
inline ulong low_bits(uint count) { return count == 64 ? ~0ul : (1ul << count) - 1; }

FUNCTION1(popcount, is_integer, __builtin_popcountl(bits_of(a)))
FUNCTION1(ctz, is_integer, a ? __builtin_ctzl(a) : width<T>)
FUNCTION1(clz, is_integer, a ? __builtin_clzl(bits_of(a)) - (64 - width<T>) : width<T>)
FUNCTION1(reverse_bits, is_integer, __builtin_bitreverse64(a) >> (64 - width<T>))

template <class V, class T = scalar_of<V>> plain<V> extract_bits(V x, uint offset, uint count) {
    // Shifting the field to the top and back extends its sign if T has one.
    return each([=](T a) { return count ? T(T(a << (width<T> - offset - count)) >> (width<T> - count)) : T(0); }, x);
}
template <class V, class T = scalar_of<V>> plain<V> insert_bits(V base, plain<V> field, uint offset, uint count) {
    ulong mask = count ? low_bits(count) << offset : 0;
    return each([=](T a, T b) { return T((a & ~mask) | (ulong(b) << offset % 64 & mask)); }, base, field);
}

// ---- Choice

template <class V, class Condition> plain<V> select(V if_false, plain<V> if_true, Condition condition) {
    using T = scalar_of<V>;
    return each([](T a, T b, bool c) { return c ? b : a; }, if_false, if_true, condition);
}
template <class V> bool any(V x) {
    for (int i = 0; i == 0 || i < lanes_of<V>; i++)
        if (lane(x, i)) return true;
    return false;
}
template <class V> bool all(V x) { return !any(!x); }

// ---- Geometry, which Metal defines for vectors of floats only

template <class V, only_if<is_float<V> && lanes_of<V> != 0> = 0> scalar_of<V> dot(V a, plain<V> b) {
    scalar_of<V> sum = a[0] * b[0];
    for (int i = 1; i < lanes_of<V>; i++) sum = sum + a[i] * b[i];
    return sum;
}
template <class V> scalar_of<V> length(V a) { return sqrt(dot(a, a)); }
template <class V> scalar_of<V> distance(V a, plain<V> b) { return length(a - b); }
template <class V> plain<V> normalize(V a) { return a / length(a); }
template <class V> plain<V> cross(V a, plain<V> b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
template <class V> plain<V> reflect(V in, plain<V> normal) { return in - 2 * dot(normal, in) * normal; }
template <class V> plain<V> faceforward(V normal, plain<V> in, plain<V> reference) {
    return dot(reference, in) < 0 ? plain<V>(normal) : -normal;
}
template <class V> plain<V> refract(V in, plain<V> normal, scalar_of<V> ratio) {
    float cosine = dot(normal, in), k = 1 - ratio * ratio * (1 - cosine * cosine);
    return k < 0 ? plain<V>(0) : ratio * in - (ratio * cosine + sqrt(k)) * normal;
}

template <class T, int N> T determinant(matrix<T, N, N> a) {
    if constexpr (N == 2) {
        return a[0][0] * a[1][1] - a[1][0] * a[0][1];
    } else {
        T sum = 0;
        for (int skipped = 0; skipped < N; skipped++) {
            matrix<T, N - 1, N - 1> minor{};
            for (int column = 0; column < N - 1; column++)
                for (int row = 1; row < N; row++) minor[column][row - 1] = a[column + (column >= skipped)][row];
            sum = sum + T(skipped % 2 ? -1 : 1) * a[skipped][0] * determinant(minor);
        }
        return sum;
    }
}

// ---- Normalised integers

#define NORMALISED(format, Floats, Integers, lowest, scale)                                               \
    template <class V> uint pack_float_to_##format(V x) {                                                 \
        return as_type<uint>(Integers(rint(clamp(Floats(x), lowest, 1) * scale)));                        \
    }                                                                                                     \
    template <class Word> auto unpack_##format##_to_float(Word x) {                                       \
        return max(Floats(as_type<Integers>(x)) / scale, lowest);                                         \
    }
NORMALISED(unorm4x8, float4, uchar4, 0, 255)
NORMALISED(snorm4x8, float4, char4, -1, 127)
NORMALISED(unorm2x16, float2, ushort2, 0, 65535)
NORMALISED(snorm2x16, float2, short2, -1, 32767)

#undef NORMALISED
#undef FROM_LIBM
#undef FUNCTION1
#undef FUNCTION2
#undef FUNCTION3
}  // namespace metal
