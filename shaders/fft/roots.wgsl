// Complex products, and roots of unity to the last place. WGSL's own sin and cos may be wrong by 2^-11, and
// have no f64 form. Defines: T, f32 or f64.

alias Complex = vec2<T>;

const PI = 3.141592653589793;

fn times(a: Complex, b: Complex) -> Complex {
    return Complex(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

fn conjugate(a: Complex) -> Complex {
    return Complex(a.x, -a.y);
}

// The terms of Taylor's series that an angle of up to pi / 4 needs.
#if T == f64
#define TERMS 9
#else
#define TERMS 5
#endif
// TAYLOR_n is the nth derivative's share: 1 / n!, with the sign that it has in the sine or the cosine.
const TAYLOR_0 = 1.0;
const TAYLOR_1 = 1.0;
#for n in 2..2 * TERMS
const TAYLOR_{{n}} = -TAYLOR_{{n - 2}} / {{n * (n - 1)}}.0;
#endfor

// exp(-2 pi i * part / whole), where `unit` is pi / 2 / whole. Quarter turns are taken off in integers.
fn root(part: u32, whole: u32, unit: T) -> Complex {
    let quarters = u32(f32(part) * (f32(unit) * (8.0 / PI)) + 0.5);
    let angle = T(bitcast<i32>(4u * part - quarters * whole)) * unit;
    var cosine: T = TAYLOR_{{2 * TERMS - 2}};
    var sine: T = TAYLOR_{{2 * TERMS - 1}};
    #for k in 1..TERMS
    cosine = cosine * (angle * angle) + TAYLOR_{{2 * (TERMS - k) - 2}};
    sine = sine * (angle * angle) + TAYLOR_{{2 * (TERMS - k) - 1}};
    #endfor
    sine *= angle;
    let turned = select(Complex(cosine, -sine), Complex(-sine, -cosine), (quarters & 1u) != 0u);
    return select(turned, -turned, (quarters & 2u) != 0u);
}
