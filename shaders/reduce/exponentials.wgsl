// The statistics of a softmax: the greatest element, and the sum of exp(element - greatest).
// The greatest is never under LOWEST, so a mask of -inf gives exp(-inf) and never exp(-inf + inf).
// Defines: ELEMENT, and STATE, the type to compute in.

alias Real = STATE;
alias State = vec2<Real>;
alias Result = State;

fn infinity() -> Real { return Real(f32_from_bits(INFINITY_BITS)); }

#if STATE == f64
const LOWEST = -0x1.fffffffffffffp1023lf;

fn is_infinite(x: f64) -> bool { return x > -LOWEST; }

// exp(x) for x <= 0, as 2^-halvings times a Taylor series. Drivers have no exp for f64.
fn decay(x: f64) -> f64 {
    let halvings = u32(round(f32(min(-x, 800.0lf)) * 1.442695f));
    let whole = f64(halvings);
    let rest = fma(whole, 1.9082149292705877e-10lf, fma(whole, 0.6931471803691238lf, max(x, -800.0lf)));
    var result = 1.0lf;
#for n in 0..14
    result = 1.0lf + result * rest * (1.0lf / {{14 - n}}.0lf);
#endfor
    var factor = 0.5lf;
#for bit in 0..11
    result *= select(1.0lf, factor, (halvings & {{1 << bit}}u) != 0u);
    factor *= factor;
#endfor
    return result;
}
#else
const LOWEST = -0x1.fffffep127f;

fn is_infinite(x: f32) -> bool { return bitcast<u32>(x) == INFINITY_BITS; }
fn decay(x: f32) -> f32 { return exp(x); }
#endif

// NaN counts as +inf, which spoils its row just the same, and which every driver's max keeps.
fn ranked(x: Real) -> Real { return select(x, infinity(), is_nan_f32(f32(x))); }

// False for a row that has NaN or +inf, or nothing but -inf.
fn is_defined(state: State) -> bool { return !is_infinite(state.x) && state.y > 0.0; }

fn identity() -> State { return State(LOWEST, 0.0); }

fn lift(element: ELEMENT, index: u32) -> State {
    let x = ranked(Real(element));
    return select(State(x, 1.0), identity(), is_infinite(-x));
}

fn combine(a: State, b: State) -> State {
    let high = select(a, b, b.x > a.x);
    let low = select(b, a, b.x > a.x);
    return State(high.x, high.y + low.y * decay(low.x - high.x));
}

fn finish(state: State) -> Result { return state; }
