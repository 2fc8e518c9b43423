// Indices as words, so that 64-bit ones need no feature. Defines: INDEX, one of i32, u32, i64 and u64.

#if INDEX == i64 || INDEX == u64
alias Index = vec2u;
#else
alias Index = u32;
#endif

// The low and high words of an index.
fn widened(index: Index) -> vec2u {
#if INDEX == i32
    return vec2u(index, 0u - (index >> 31u));
#elif INDEX == u32
    return vec2u(index, 0u);
#else
    return index;
#endif
}

fn is_negative(index: vec2u) -> bool {
#if INDEX == u64
    return false;
#else
    return index.y >= 0x80000000u;
#endif
}

// The index counted from the front of an axis. It is `side` or more if it is out of range.
fn from_front(index: vec2u, side: u32) -> u32 {
    let negative = is_negative(index);
    let fits = index.y == select(0u, 0xffffffffu, negative) && (!negative || ~index.x < side);
    return select(side, index.x + select(0u, side, negative), fits);
}
