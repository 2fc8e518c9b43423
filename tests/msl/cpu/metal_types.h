// Metal's scalars, vectors and matrices, with the sizes and alignments of the specification's chapter 2.
#pragma once

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;
using uint64_t = unsigned long;

template <class To, class From> To as_type(From value) {
    static_assert(sizeof(To) == sizeof(From), "as_type needs two types of one size");
    To result;
    __builtin_memcpy(&result, &value, sizeof(To));
    return result;
}

namespace metal {
using ::uchar, ::ushort, ::uint, ::ulong;

template <bool Condition> struct enable {};
template <> struct enable<true> { using type = int; };
template <bool Condition> using only_if = typename enable<Condition>::type;

// ---- half: IEEE binary16, computed in float and rounded after every operation.

struct half {
    ushort bits;

    half() = default;
#ifdef __FAST_MATH__  // which would break the conversions below
    half(float value) : bits(as_type<ushort>(_Float16(value))) {}
    operator float() const { return as_type<_Float16>(bits); }
#else
    half(float value) {
        uint sign = as_type<uint>(value) >> 16 & 0x8000, magnitude = as_type<uint>(value) & 0x7fffffff;
        if (value != value) {
            bits = sign | 0x7e00;
        } else if (__builtin_fabsf(value) >= 65520.0f) {
            bits = sign | 0x7c00;
        } else if (__builtin_fabsf(value) < 0x1p-14f) {
            bits = sign | uint(__builtin_rintf(__builtin_fabsf(value) * 0x1p24f));
        } else {
            uint to_nearest_even = 0xfff + (magnitude >> 13 & 1);
            bits = sign | (magnitude - ((127 - 15) << 23) + to_nearest_even) >> 13;
        }
    }
    operator float() const {
        int exponent = bits >> 10 & 31, fraction = bits & 0x3ff;
        float magnitude = exponent == 31  ? (fraction ? __builtin_nanf("") : __builtin_inff())
                          : exponent == 0 ? fraction * 0x1p-24f
                                          : __builtin_ldexpf(1024 + fraction, exponent - 25);
        return bits & 0x8000 ? -magnitude : magnitude;
    }
#endif
    half operator-() const { return -float(*this); }
};

// Templates, so that `half * float` finds only the built-in operator, and is a float as in Metal.
#define HALF_OPERATOR(op) \
    template <class H, only_if<__is_same(H, half)> = 0> H operator op(H a, H b) { return float(a) op float(b); }
HALF_OPERATOR(+) HALF_OPERATOR(-) HALF_OPERATOR(*) HALF_OPERATOR(/)
#undef HALF_OPERATOR

// ---- Vectors

template <class T, int N, bool Packed = false> struct vec;
template <class T, int Columns, int Rows> struct matrix;

// What a type is made of. `lanes` is 0 for a scalar, and `plain` is the type without its packing.
template <class T> struct shape {
    using scalar = T;
    using plain = T;
    static constexpr int lanes = 0;
};
template <class T, int N, bool Packed> struct shape<vec<T, N, Packed>> {
    using scalar = T;
    using plain = vec<T, N>;
    static constexpr int lanes = N;
};
template <class T> using scalar_of = typename shape<T>::scalar;
template <class T> using plain = typename shape<T>::plain;
template <class T> constexpr int lanes_of = shape<T>::lanes;
template <class T> constexpr bool is_float = __is_same(scalar_of<T>, float) || __is_same(scalar_of<T>, half);
template <class T> constexpr bool is_integer = __is_integral(scalar_of<T>) && !__is_same(scalar_of<T>, bool);
template <class T> constexpr bool is_numeric = is_float<T> || __is_integral(scalar_of<T>);

template <class T> scalar_of<T> lane(const T& value, int index) {
    if constexpr (lanes_of<T> == 0) return value;
    else return value[index];
}

// Clang's properties turn `v.zyx` into a call. The macros below spell out all 336 swizzles.
#define SWIZZLE(name, size, ...)                                 \
    vec<T, size> get_##name() const { return {__VA_ARGS__}; }    \
    __declspec(property(get = get_##name)) vec<T, size> name;
#define SWIZZLE4(a, b, c, d) SWIZZLE(a##b##c##d, 4, a, b, c, d)
#define SWIZZLE3(a, b, c) \
    SWIZZLE(a##b##c, 3, a, b, c) SWIZZLE4(a, b, c, x) SWIZZLE4(a, b, c, y) SWIZZLE4(a, b, c, z) SWIZZLE4(a, b, c, w)
#define SWIZZLE2(a, b) SWIZZLE(a##b, 2, a, b) SWIZZLE3(a, b, x) SWIZZLE3(a, b, y) SWIZZLE3(a, b, z) SWIZZLE3(a, b, w)
#define COMPONENT(a, index)                                                          \
    T get_##a() const { static_assert(index < N); return lanes[index]; }             \
    void put_##a(T value) { static_assert(index < N); lanes[index] = value; }        \
    __declspec(property(get = get_##a, put = put_##a)) T a;
#define SWIZZLES(a) SWIZZLE2(a, x) SWIZZLE2(a, y) SWIZZLE2(a, z) SWIZZLE2(a, w)

template <class T, int N, bool Packed> struct vec {
    static constexpr int stored = N == 3 && !Packed ? 4 : N;
    alignas(Packed ? sizeof(T) : stored * sizeof(T)) T lanes[stored];

    vec() = default;
    vec(T value) : lanes{} {
        for (int i = 0; i < N; i++) lanes[i] = value;
    }
    // Packing converts implicitly, and a change of scalar type only by a cast.
    vec(const vec<T, N, !Packed>& other) : lanes{} { append(0, other); }
    template <class U, bool P, only_if<!__is_same(U, T)> = 0>
    explicit vec(const vec<U, N, P>& other) : lanes{} { append(0, other); }
    template <class... Parts, only_if<(sizeof...(Parts) > 1)> = 0> vec(const Parts&... parts) : lanes{} {
        static_assert(((lanes_of<Parts> ? lanes_of<Parts> : 1) + ...) == N, "wrong number of components");
        int filled = 0;
        ((filled = append(filled, parts)), ...);
    }

    T& operator[](int index) { return lanes[index]; }
    T operator[](int index) const { return lanes[index]; }
    void operator-=(const vec& other) { *this = *this - other; }

    COMPONENT(x, 0) COMPONENT(y, 1) COMPONENT(z, 2) COMPONENT(w, 3)
    SWIZZLES(x) SWIZZLES(y) SWIZZLES(z) SWIZZLES(w)

  private:
    template <class Part> int append(int filled, const Part& part) {
        for (int i = 0; i == 0 || i < lanes_of<Part>; i++) lanes[filled++] = T(lane(part, i));
        return filled;
    }
};
#undef SWIZZLE
#undef SWIZZLE2
#undef SWIZZLE3
#undef SWIZZLE4
#undef SWIZZLES
#undef COMPONENT

// Applies a scalar function lane by lane. The first argument gives the shape, and a scalar serves every lane.
template <class Function, class First, class... Rest>
auto each(Function function, const First& first, const Rest&... rest) {
    static_assert(((lanes_of<Rest> == 0 || lanes_of<Rest> == lanes_of<First>) && ...), "vectors differ in size");
    if constexpr (lanes_of<First> == 0) {
        return function(first, rest...);
    } else {
        vec<decltype(function(first[0], lane(rest, 0)...)), lanes_of<First>> result{};
        for (int i = 0; i < lanes_of<First>; i++) result.lanes[i] = function(first.lanes[i], lane(rest, i)...);
        return result;
    }
}

// The vector type that an operator works in. It has none for two scalars, a matrix, or vectors that differ.
template <class A, class B, class = int> struct operands {};
template <class A, class B>
struct operands<A, B, only_if<lanes_of<A> != 0 && is_numeric<B> && (!lanes_of<B> || __is_same(plain<A>, plain<B>))>> {
    using type = plain<A>;
};
template <class A, class B> struct operands<A, B, only_if<!lanes_of<A> && is_numeric<A> && lanes_of<B> != 0>> {
    using type = plain<B>;
};

#define VECTOR_OPERATOR(op, Result)                                                               \
    template <class A, class B, class V = typename operands<A, B>::type, class T = scalar_of<V>>  \
    vec<Result, lanes_of<V>> operator op(const A& a, const B& b) {                                \
        return each([](T left, T right) { return Result(left op right); }, V(a), V(b));           \
    }
VECTOR_OPERATOR(+, T) VECTOR_OPERATOR(-, T) VECTOR_OPERATOR(*, T) VECTOR_OPERATOR(/, T) VECTOR_OPERATOR(%, T)
VECTOR_OPERATOR(&, T) VECTOR_OPERATOR(|, T) VECTOR_OPERATOR(^, T)
VECTOR_OPERATOR(==, bool) VECTOR_OPERATOR(!=, bool) VECTOR_OPERATOR(&&, bool) VECTOR_OPERATOR(||, bool)
VECTOR_OPERATOR(<, bool) VECTOR_OPERATOR(<=, bool) VECTOR_OPERATOR(>, bool) VECTOR_OPERATOR(>=, bool)
#undef VECTOR_OPERATOR

#define SHIFT_OPERATOR(op)                                                                              \
    template <class T, int N, bool P, class Count> vec<T, N> operator op(vec<T, N, P> a, Count count) { \
        return each([](T value, uint by) { return T(value op by % (8 * sizeof(T))); }, a, count);       \
    }
SHIFT_OPERATOR(<<) SHIFT_OPERATOR(>>)
#undef SHIFT_OPERATOR

#define UNARY_OPERATOR(op)                                                    \
    template <class T, int N, bool P> vec<T, N> operator op(vec<T, N, P> a) { \
        return each([](T value) { return T(op value); }, a);                  \
    }
UNARY_OPERATOR(-) UNARY_OPERATOR(~) UNARY_OPERATOR(!)
#undef UNARY_OPERATOR

// ---- Matrices, stored by column

template <class T, int Columns, int Rows> struct matrix {
    using column = vec<T, Rows>;
    column columns[Columns];

    matrix() = default;
    template <class... Given, only_if<sizeof...(Given) == Columns> = 0>
    matrix(const Given&... given) : columns{column(given)...} {}
    template <class U> explicit matrix(const matrix<U, Columns, Rows>& other) {
        for (int i = 0; i < Columns; i++) columns[i] = column(other[i]);
    }

    column& operator[](int index) { return columns[index]; }
    const column& operator[](int index) const { return columns[index]; }

    template <class Function> static matrix by_column(Function function) {
        matrix result;
        for (int i = 0; i < Columns; i++) result[i] = function(i);
        return result;
    }
    friend matrix operator+(matrix a, matrix b) { return by_column([&](int i) { return a[i] + b[i]; }); }
    friend matrix operator-(matrix a, matrix b) { return by_column([&](int i) { return a[i] - b[i]; }); }
    friend matrix operator*(matrix a, T scale) { return by_column([&](int i) { return a[i] * scale; }); }
    friend matrix operator*(T scale, matrix a) { return a * scale; }
    friend column operator*(matrix a, vec<T, Columns> v) {
        column sum = a[0] * v[0];
        for (int i = 1; i < Columns; i++) sum = sum + a[i] * v[i];
        return sum;
    }
    friend vec<T, Columns> operator*(column v, matrix a) { return transpose(a) * v; }
    template <int K> friend matrix<T, K, Rows> operator*(matrix a, matrix<T, K, Columns> b) {
        return matrix<T, K, Rows>::by_column([&](int i) { return a * b[i]; });
    }
};

template <class T, int Columns, int Rows> matrix<T, Rows, Columns> transpose(matrix<T, Columns, Rows> a) {
    matrix<T, Rows, Columns> result{};
    for (int column = 0; column < Columns; column++)
        for (int row = 0; row < Rows; row++) result[row][column] = a[column][row];
    return result;
}
}  // namespace metal

// Metal declares each vector type both globally and in its namespace, and matrices in the namespace only.
#define VECTOR_TYPE(T, N)                            \
    using T##N = metal::vec<T, N>;                   \
    using packed_##T##N = metal::vec<T, N, true>;    \
    namespace metal { using ::T##N, ::packed_##T##N; }
#define VECTOR_TYPES(T) VECTOR_TYPE(T, 2) VECTOR_TYPE(T, 3) VECTOR_TYPE(T, 4)
#define MATRIX_TYPES(T, C) \
    namespace metal { using T##C##x2 = matrix<T, C, 2>; using T##C##x3 = matrix<T, C, 3>; using T##C##x4 = matrix<T, C, 4>; }

using metal::half;
VECTOR_TYPES(bool) VECTOR_TYPES(char) VECTOR_TYPES(uchar) VECTOR_TYPES(short) VECTOR_TYPES(ushort)
VECTOR_TYPES(int) VECTOR_TYPES(uint) VECTOR_TYPES(long) VECTOR_TYPES(ulong) VECTOR_TYPES(half) VECTOR_TYPES(float)
MATRIX_TYPES(half, 2) MATRIX_TYPES(half, 3) MATRIX_TYPES(half, 4)
MATRIX_TYPES(float, 2) MATRIX_TYPES(float, 3) MATRIX_TYPES(float, 4)
#undef VECTOR_TYPE
#undef VECTOR_TYPES
#undef MATRIX_TYPES

inline half operator""h(long double value) { return float(value); }

static_assert(sizeof(float3) == 16 && alignof(float3) == 16 && sizeof(half3) == 8 && alignof(float2) == 8);
static_assert(sizeof(packed_float3) == 12 && alignof(packed_float3) == 4 && sizeof(metal::float3x3) == 48);
// Naming these here puts their instantiations in the precompiled header.
static_assert(sizeof(uint2) + sizeof(uint3) + sizeof(uint4) + sizeof(int4) + sizeof(float4) == 72);
static_assert(sizeof(bool2) + sizeof(bool3) + sizeof(bool4) == 10);
