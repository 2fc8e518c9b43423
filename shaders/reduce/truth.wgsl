// any and all, as 0 or 1. NaN and subnormal numbers are true, so floats are tested by their bits.
// Defines: OPERATION, ELEMENT (vec2u for 64-bit types), KIND (floating, signed or unsigned).

alias State = u32;
alias Result = u32;

fn lift(element: ELEMENT, index: u32) -> State {
#if ELEMENT == vec2u && KIND == floating
    return min(element.x | (element.y & ~SIGN_BIT), 1u);
#elif ELEMENT == vec2u
    return min(element.x | element.y, 1u);
#elif KIND == floating
    return min(magnitude_bits(f32(element)), 1u);
#else
    return min(u32(element), 1u);
#endif
}

#if OPERATION == any
fn identity() -> State { return 0u; }
fn combine(a: State, b: State) -> State { return a | b; }
#else
fn identity() -> State { return 1u; }
fn combine(a: State, b: State) -> State { return a & b; }
#endif

fn finish(state: State) -> Result { return state; }
