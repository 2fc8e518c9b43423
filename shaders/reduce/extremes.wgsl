// max, min, argmax and argmin. Each element becomes an unsigned key, and the greatest key wins.
// NaN gets the greatest of all, so it propagates whatever the driver's own max does with it.
// Defines: OPERATION, ELEMENT (vec2u for 64-bit types), KIND (floating, signed or unsigned).

#define WANTS_INDEX (OPERATION == argmax || OPERATION == argmin)

#if OPERATION == max || OPERATION == argmax
const REVERSAL = 0u;
#else
const REVERSAL = ~0u;
#endif

// What to exclusive-or with the low and the high word of a number, so that it sorts as an unsigned one.
fn ordering(negative: bool) -> vec2u {
#if KIND == floating
    return select(vec2u(0u, SIGN_BIT), vec2u(~0u), negative) ^ vec2u(REVERSAL);
#elif KIND == signed
    return vec2u(0u, SIGN_BIT) ^ vec2u(REVERSAL);
#else
    return vec2u(REVERSAL);
#endif
}

#if ELEMENT == vec2u
alias Key = vec2u;

fn beats(a: Key, b: Key) -> bool { return a.y > b.y || (a.y == b.y && a.x > b.x); }
fn greater(a: Key, b: Key) -> Key { return select(b, a, beats(a, b)); }
fn bits_of(key: Key) -> Key { return key ^ ordering((key.y ^ REVERSAL) < SIGN_BIT); }

fn key_of(element: vec2u) -> Key {
    var bits = element;
#if KIND == floating
    let magnitude = vec2u(bits.x, bits.y & ~SIGN_BIT);
    if beats(magnitude, vec2u(0u, 0x7ff00000u)) {
        return vec2u(~0u);
    }
#if WANTS_INDEX
    bits = select(bits, magnitude, all(magnitude == vec2u()));
#endif
#endif
    return bits ^ ordering(bits.y >= SIGN_BIT);
}
#else
alias Key = u32;

fn beats(a: Key, b: Key) -> bool { return a > b; }
fn greater(a: Key, b: Key) -> Key { return max(a, b); }
fn bits_of(key: Key) -> Key { return key ^ ordering((key ^ REVERSAL) < SIGN_BIT).y; }

fn key_of(element: ELEMENT) -> Key {
#if KIND == floating
    var bits = bitcast<u32>(f32(element));
#if WANTS_INDEX
    bits = select(bits, 0u, bits == SIGN_BIT); // The two zeros tie.
#endif
    return select(bits ^ ordering(bits >= SIGN_BIT).y, ~0u, (bits & ~SIGN_BIT) > INFINITY_BITS);
#else
    return u32(element) ^ ordering(false).y;
#endif
}
#endif

#if WANTS_INDEX
// A state is an index and then a key. Of equal keys, the one with the lower index wins.
#if ELEMENT == vec2u
alias State = vec4u;
fn entry(key: Key, index: u32) -> State { return State(index, key, 0u); }
fn key_in(state: State) -> Key { return state.yz; }
#else
alias State = vec2u;
fn entry(key: Key, index: u32) -> State { return State(index, key); }
fn key_in(state: State) -> Key { return state.y; }
#endif
alias Result = u32;

fn identity() -> State { return entry(Key(), ~0u); }
fn lift(element: ELEMENT, index: u32) -> State { return entry(key_of(element), index); }
fn moved(state: State, index: u32) -> State {
    return entry(key_in(state), select(state.x + index, ~0u, state.x == ~0u));
}
fn combine(a: State, b: State) -> State {
    let tie = all(key_in(a) == key_in(b));
    return select(b, a, select(beats(key_in(a), key_in(b)), a.x < b.x, tie));
}
fn finish(state: State) -> Result { return state.x; }
#else
alias State = Key;
alias Result = Key;

fn identity() -> State { return Key(); }
fn lift(element: ELEMENT, index: u32) -> State { return key_of(element); }
fn moved(state: State, index: u32) -> State { return state; }
fn combine(a: State, b: State) -> State { return greater(a, b); }
fn finish(state: State) -> Result { return bits_of(state); }
#endif
