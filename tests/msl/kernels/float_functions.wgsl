@group(0) @binding(0) var<storage, read> x: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> y: array<array<vec4f, 5>>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    let v = x[i];
    let p = abs(v) + 0.5;
    let parts = frexp(p);
    y[i][0] = sin(v) + cos(v) * tanh(v) + atan2(v, p);
    y[i][1] = exp(v) + log2(p) + pow(p, v) + inverseSqrt(p);
    y[i][2] = mix(floor(v), fract(v), 0.25) + smoothstep(vec4f(-1.0), p, v) + step(v, p) + sign(v);
    y[i][3] = parts.fract + vec4f(parts.exp) + modf(v).whole + ldexp(v, vec4i(3)) + v % p;
    y[i][4] = reflect(v, normalize(p)) + clamp(v, -p.yzwx, vec4f(1.0)) + degrees(distance(v, p)) + fma(v, p, v);
}
