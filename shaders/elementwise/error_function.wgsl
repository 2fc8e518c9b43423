// erf, which WGSL lacks.

#include "exponentials.wgsl"

#for i in 0..FLOATS
#if FLOAT{{i}} == f32
// Least-squares polynomials: for erf(x) / x below 1, and for log2(1 - erf(x)) from there to 4, where erf is 1.
fn erf_f32(x: f32) -> f32 {
    let size = min(abs(x), 4);
    var near = 7.8824974e-05f;
    near = fma(near, size * size, -0.0008018855);
    near = fma(near, size * size, 0.005189312);
    near = fma(near, size * size, -0.026854329);
    near = fma(near, size * size, 0.11283597);
    near = fma(near, size * size, -0.37612626);
    near = fma(near, size * size, 1.1283791);
    var far = 0.00026913724f;
    far = fma(far, size - 1, -0.0026396064);
    far = fma(far, size - 1, 0.014275832);
    far = fma(far, size - 1, -0.05987625);
    far = fma(far, size - 1, -1.2163619);
    far = fma(far, size - 1, -3.8072245);
    far = fma(far, size - 1, -2.6684167);
    return select(copysign_f32(select(1 - exp2(far), size * near, size < 1), x), x, is_nan_f32(x));
}
#else
// erf(x) is 2 / sqrt(pi) * exp(-x^2) times a series whose terms are all positive. From 6 on it is 1.
fn erf_f64(x: f64) -> f64 {
    if is_nan_f64(x) { return x; }
    if abs(x) >= 6 { return copysign_f64(1, x); }
    var term = abs(x);
    var sum = term;
    for (var odd = f64(3); term > sum * 1e-17; odd += 2) {
        term *= 2 * x * x / odd;
        sum += term;
    }
    return copysign_f64(min(1.12837916709551257390 * exp_f64(-x * x) * sum, 1), x);
}
#endif
#endfor
