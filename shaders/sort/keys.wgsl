// The order of 32-bit keys, which the sort kernels move as plain bits.
// Defines: FLOAT. The includer's `params.flip` turns signed or descending order into unsigned ascending.

const DIGIT_BITS = 8u;
const DIGITS = 1u << DIGIT_BITS;

// An unsigned number in the order wanted. As in NumPy, the two zeros are equal, and so are all NaNs, above infinity.
fn ordinal(key: u32) -> u32 {
#if FLOAT
    let magnitude = key & 0x7fffffffu;
    let number = select(0x80000000u + magnitude, 0x80000000u - magnitude, key != magnitude);
    return select(number, 0xffffffffu, magnitude > 0x7f800000u) ^ params.flip;
#else
    return key ^ params.flip;
#endif
}

fn digit_of(key: u32, shift: u32) -> u32 {
    return (ordinal(key) >> shift) & (DIGITS - 1u);
}
