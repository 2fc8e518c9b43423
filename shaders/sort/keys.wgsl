// The order of keys, which kernels move as plain bits, so that 64-bit ones need no feature.
// Defines: FLOAT; WIDE, for 64 bits. The includer's `params.flip` turns signed or descending order into unsigned
// ascending.

// `ordinal` is an unsigned number in the order wanted. As in NumPy, the two zeros are equal, and so are all NaNs,
// above infinity.
#if WIDE
alias Key = vec2u;

fn ordinal(key: Key) -> Key {
#if FLOAT
    let upper = key.y & 0x7fffffffu;
    if (upper | u32(key.x != 0u)) > 0x7ff00000u {
        return Key(0xffffffffu);
    }
    return select(Key(key.x, key.y | 0x80000000u), ~key, key.y != upper && (upper | key.x) != 0u);
#else
    return Key(key.x, key.y ^ params.flip);
#endif
}

fn precedes(a: Key, b: Key) -> bool {
    return a.y < b.y || (a.y == b.y && a.x < b.x);
}
#else
alias Key = u32;

const DIGIT_BITS = 8u;
const DIGITS = 1u << DIGIT_BITS;

fn ordinal(key: u32) -> u32 {
#if FLOAT
    let magnitude = key & 0x7fffffffu;
    let number = select(0x80000000u + magnitude, 0x80000000u - magnitude, key != magnitude);
    return select(number, 0xffffffffu, magnitude > 0x7f800000u) ^ params.flip;
#else
    return key ^ params.flip;
#endif
}

fn precedes(a: Key, b: Key) -> bool {
    return a < b;
}

fn digit_of(key: u32, shift: u32) -> u32 {
    return (ordinal(key) >> shift) & (DIGITS - 1u);
}
#endif
