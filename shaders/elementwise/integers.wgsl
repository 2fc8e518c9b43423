// Python's `//`, `%`, `**` and shifts on integers, with NumPy's answers at the edges. Drivers differ on
// negative operands and on dividing by zero, so division is done on magnitudes.
// INTEGERS counts the types in use, INTEGER0 and so on, and each function's name ends in its type.

#for i in 0..INTEGERS
#define I INTEGER{{i}}
#if I == i64 || I == u64
#define U u64
#define INTEGER_BITS 64
#else
#define U u32
#define INTEGER_BITS 32
#endif

fn magnitude_{{I}}(x: I) -> U { return select(U(x), U(0) - U(x), x < 0); }

fn floor_divide_{{I}}(a: I, b: I) -> I {
    if b == 0 { return 0; }
    let quotient = magnitude_{{I}}(a) / magnitude_{{I}}(b);
    let inexact = quotient * magnitude_{{I}}(b) != magnitude_{{I}}(a);
    return I(select(quotient, U(0) - quotient - select(U(0), U(1), inexact), (a < 0) != (b < 0)));
}

fn remainder_{{I}}(a: I, b: I) -> I {
    return select(a - floor_divide_{{I}}(a, b) * b, I(0), b == 0);
}

// A negative exponent gives the reciprocal rounded towards zero.
fn pow_{{I}}(base: I, exponent: I) -> I {
    if exponent < 0 && magnitude_{{I}}(base) != 1 { return 0; }
    var product = U(1);
    var square = U(base);
    for (var bits = magnitude_{{I}}(exponent); bits != 0; bits >>= 1u) {
        product = select(product, product * square, (bits & 1) != 0);
        square *= square;
    }
    return I(product);
}

fn shift_left_{{I}}(x: I, count: I) -> I {
    return select(I(0), I(U(x) << (u32(count) % INTEGER_BITS)), U(count) < INTEGER_BITS);
}

fn shift_right_{{I}}(x: I, count: I) -> I {
    let emptied = select(I(0), ~I(0), x < 0);
    return select(emptied, x >> (u32(count) % INTEGER_BITS), U(count) < INTEGER_BITS);
}
#endfor
