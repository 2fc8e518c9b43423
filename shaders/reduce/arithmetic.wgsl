// sum, mean and prod. Defines: OPERATION, ELEMENT, and STATE, the type to accumulate in.

alias State = STATE;
alias Result = State;

fn lift(element: ELEMENT, index: u32) -> State { return State(element); }

#if OPERATION == prod
fn identity() -> State { return State(1); }
fn combine(a: State, b: State) -> State { return a * b; }
#else
fn identity() -> State { return State(0); }
fn combine(a: State, b: State) -> State { return a + b; }
#endif

#if OPERATION == mean
fn finish(total: State) -> Result {
    let count = State(params.count_high) * State(0x1p32f) + State(params.count_low);
    let quotient = total / count;
    // A GPU multiplies by a rounded reciprocal, which can put the mean of ones under 1. One step mends that.
    // Written as a sum of two quotients, it is undone by NVIDIA's compiler.
    let mended = fma(fma(-quotient, count, total), 1 / count, quotient);
    return select(quotient, mended, magnitude_bits(f32(total)) < bitcast<u32>(0x1p127f));
}
#else
fn finish(state: State) -> Result { return state; }
#endif
