// What each reduction j accumulates. It gets `Statej`, `identityj`, `liftj` (the state of one element, or of
// the parts of a partial result), `combinej`, and `firstj`, `secondj` and `thirdj`, the parts of its result.
// Defines: REDUCTIONS, and for each REDUCERj, ELEMENTj (a WGSL type) and PAIREDj (whether `liftj` takes several).

#for j in 0..REDUCTIONS
#define E ELEMENT{{j}}
#define STATE State{{j}}
#define REDUCER REDUCER{{j}}
#define WANTS_GREATEST (REDUCER == max || REDUCER == argmax)
#define WANTS_INDEX (REDUCER == argmax || REDUCER == argmin)

#if REDUCER == sum || REDUCER == prod
alias STATE = E;
fn lift{{j}}(x: E) -> STATE { return x; }
fn first{{j}}(state: STATE) -> E { return state; }
#if REDUCER == sum
fn identity{{j}}() -> STATE { return E(0); }
fn combine{{j}}(a: STATE, b: STATE) -> STATE { return a + b; }
#else
fn identity{{j}}() -> STATE { return E(1); }
fn combine{{j}}(a: STATE, b: STATE) -> STATE { return a * b; }
#endif

#elif REDUCER == exponentials
// The statistics of a softmax: the greatest finite element, and the sum of exp(element - greatest). -inf adds
// nothing, and NaN or +inf makes the sum NaN. No arithmetic meets an infinity, which fast math rules out.
alias STATE = vec2<E>;
fn identity{{j}}() -> STATE { return STATE(LOWEST_{{E}}, 0); }
fn first{{j}}(state: STATE) -> E { return state.x; }
fn second{{j}}(state: STATE) -> E { return state.y; }
#if PAIRED{{j}}
fn lift{{j}}(greatest: E, total: E) -> STATE { return STATE(greatest, total); }
#else
fn lift{{j}}(x: E) -> STATE {
    let share = f32_from_bits(select(NAN_BITS, 0u, bitcast<u32>(f32(x)) == (SIGN_BIT | INFINITY_BITS)) ^ params.zero);
    return select(STATE(LOWEST_{{E}}, E(share)), STATE(x, 1), is_finite_{{E}}(x));
}
#endif
fn combine{{j}}(a: STATE, b: STATE) -> STATE {
    let low = select(b.y, a.y, a.x < b.x);
    return STATE(max(a.x, b.x), fma(low, decay_{{E}}(-abs(a.x - b.x)), select(a.y, b.y, a.x < b.x)));
}

#elif REDUCER == moments
// A count, a mean, and the sum of squared distances from it. Merging them by Chan's formula takes one pass, and
// loses nothing to a large mean. The larger state leads, so that the order of a and b does not matter.
alias STATE = vec3<E>;
fn identity{{j}}() -> STATE { return STATE(); }
fn first{{j}}(state: STATE) -> E { return state.x; }
fn second{{j}}(state: STATE) -> E { return state.y; }
fn third{{j}}(state: STATE) -> E { return state.z; }
#if PAIRED{{j}}
fn lift{{j}}(count: E, mean: E, squares: E) -> STATE { return STATE(count, mean, squares); }
#else
fn lift{{j}}(x: E) -> STATE { return STATE(1, x, 0); }
#endif
fn combine{{j}}(a: STATE, b: STATE) -> STATE {
    let leads = select((a.x > b.x), (a.y > b.y), a.x == b.x);
    let large = select(b, a, leads);
    let small = select(a, b, leads);
    let count = large.x + small.x;
    let gap = small.y - large.y;
    let shift = gap * (small.x / max(count, 1));
    return STATE(count, large.y + shift, fma(shift * large.x, gap, large.z + small.z));
}

#elif E == f32 || E == i32 || E == u32
// Each element becomes an unsigned key, and the greatest key wins. NaN gets the greatest of all, so it
// propagates whatever the driver's own max does with it.
#if WANTS_GREATEST
const REVERSAL{{j}} = 0u;
#else
const REVERSAL{{j}} = ~0u;
#endif

// What to exclusive-or with a number, so that it sorts as an unsigned one.
fn ordering{{j}}(negative: bool) -> u32 {
#if E == f32
    return select(SIGN_BIT, ~0u, negative) ^ REVERSAL{{j}};
#elif E == i32
    return SIGN_BIT ^ REVERSAL{{j}};
#else
    return REVERSAL{{j}};
#endif
}

fn key{{j}}(x: E) -> u32 {
    var bits = bitcast<u32>(x);
#if E == f32
#if WANTS_INDEX
    bits = select(bits, 0u, bits == SIGN_BIT); // The two zeros tie.
#endif
    return select(bits ^ ordering{{j}}(bits >= SIGN_BIT), ~0u, is_nan_f32(x));
#else
    return bits ^ ordering{{j}}(false);
#endif
}

fn keyed{{j}}(key: u32) -> E { return bitcast<E>(key ^ ordering{{j}}((key ^ REVERSAL{{j}}) < SIGN_BIT)); }

#if WANTS_INDEX
// A key and an index. Of equal keys, the one with the lower index wins.
alias STATE = vec2u;
fn identity{{j}}() -> STATE { return STATE(0u, ~0u); }
fn lift{{j}}(x: E, index: u32) -> STATE { return STATE(key{{j}}(x), index); }
fn combine{{j}}(a: STATE, b: STATE) -> STATE { return select(b, a, select(a.x > b.x, a.y < b.y, a.x == b.x)); }
fn first{{j}}(state: STATE) -> E { return keyed{{j}}(state.x); }
fn second{{j}}(state: STATE) -> u32 { return state.y; }
#else
alias STATE = u32;
fn identity{{j}}() -> STATE { return 0u; }
fn lift{{j}}(x: E) -> STATE { return key{{j}}(x); }
fn combine{{j}}(a: STATE, b: STATE) -> STATE { return max(a, b); }
fn first{{j}}(state: STATE) -> E { return keyed{{j}}(state); }
#endif

#else
// An adapter may have f64 and no way to see its bits, so 64-bit elements are compared as they are.
// The greatest index stands for no element.
struct STATE { value: E, index: u32 }
fn identity{{j}}() -> STATE { return STATE(E(0), ~0u); }
fn first{{j}}(state: STATE) -> E { return state.value; }
fn second{{j}}(state: STATE) -> u32 { return state.index; }
#if WANTS_INDEX
fn lift{{j}}(x: E, index: u32) -> STATE { return STATE(x, index); }
#else
fn lift{{j}}(x: E) -> STATE { return STATE(x, 0u); }
#endif

fn beats{{j}}(a: STATE, b: STATE) -> bool {
#if WANTS_GREATEST
    var better = a.value > b.value;
#else
    var better = a.value < b.value;
#endif
#if E == f64
    better = !is_nan_f64(b.value) & (is_nan_f64(a.value) | better);
#endif
    return (a.index != ~0u) & ((b.index == ~0u) | better);
}

fn combine{{j}}(a: STATE, b: STATE) -> STATE {
    if beats{{j}}(a, b) | (!beats{{j}}(b, a) & (a.index < b.index)) { return a; }
    return b;
}
#endif
#endfor
