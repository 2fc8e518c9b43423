// The operands of a generated kernel, and how it loads and stores four elements of each at a time.
// Operands 0..RESULTS are written, and the rest up to OPERANDS are read. For each there are
//   VALUEi, BYTESi    the WGSL type that holds one element, and its size in memory
//   DECODEi, ENCODEi  for elements that share a word: the value in the low end of `bits`, and the bits of `value`
//   ORIGINi           `in_memory`, `in_positions` if each value is its own place, or `in_sums` for a product's
//   MODEi             `vector` if the four are adjacent and aligned, `same` if they are one, or `each`
//   READi             whether an expression uses it, as it does a result that is updated in place
// LIBRARYi names a file that the expressions call into, and SEALS_F64 says whether they call `sealed_f64`.
// HAS_U64 says whether the adapter has 64-bit integers. The kernel declares `Params`, from fields.wgsl.

#include "../elements.wgsl"
#for i in 0..LIBRARIES
#define LIBRARY LIBRARY{{i}}
#include "{{LIBRARY}}.wgsl"
#endfor

@group(0) @binding(0) var<uniform> params: Params;

// x itself, in a way that no compiler can see through. Drivers would turn `(a + b) - a` into b, `a - a` into
// 0 and `f32(flag) * a` into a choice, and so lose rounding and NaN.
fn sealed_f32(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) + params.zero); }
#if SEALS_F64 && HAS_U64
fn sealed_f64(x: f64) -> f64 { return bitcast<f64>(bitcast<u64>(x) ^ u64(params.zero)); }
#elif SEALS_F64
fn sealed_f64(x: f64) -> f64 { return x * f64(params.zero + 1u); }
#endif
fn sealed_complex_f32(z: vec2f) -> vec2f { return vec2(sealed_f32(z.x), sealed_f32(z.y)); }
#if SEALS_F64
fn sealed_complex_f64(z: vec2<f64>) -> vec2<f64> { return vec2(sealed_f64(z.x), sealed_f64(z.y)); }
#endif

const LANES = vec4u(0, 1, 2, 3);

#for i in 0..OPERANDS
#if ORIGIN{{i}} == in_positions
fn load_one{{i}}(at: u32) -> u32 { return at; }
fn load{{i}}(at: vec4u, whole: bool) -> array<u32, 4> { return array(at.x, at.y, at.z, at.w); }
#elif ORIGIN{{i}} == in_sums
fn load{{i}}(at: vec4u, whole: bool) -> array<VALUE{{i}}, 4> {
    return array(finished.x, finished.y, finished.z, finished.w);
}
#else
#define VALUE VALUE{{i}}
#define DATA data{{i}}
#define PER_WORD (4u / BYTES{{i}})
#define BITS (8u * BYTES{{i}})
// Scattered elements of a narrow result share their words with those of other invocations.
#define SHARES_WORDS (i < RESULTS && BYTES{{i}} < 4 && MODE{{i}} != vector)

#if SHARES_WORDS
#define UNIT atomic<u32>
#elif BYTES{{i}} == 2 && MODE{{i}} == vector
#define UNIT vec2u
#elif BYTES{{i}} < 4
#define UNIT u32
#elif MODE{{i}} == vector
#define UNIT vec4<VALUE>
#else
#define UNIT VALUE
#endif

#if i < RESULTS
@group(0) @binding({{i + 1}}) var<storage, read_write> DATA: array<UNIT>;
#else
@group(0) @binding({{i + 1}}) var<storage, read> DATA: array<UNIT>;
#endif

#if BYTES{{i}} < 4
#define DECODE decode{{i}}
#define ENCODE encode{{i}}
fn decode{{i}}(bits: u32) -> VALUE { return DECODE{{i}}; }
fn encode{{i}}(value: VALUE) -> u32 { return ENCODE{{i}}; }
#endif

#if READ{{i}}
fn load_one{{i}}(at: u32) -> VALUE {
#if BYTES{{i}} >= 4 && MODE{{i}} == vector
    return DATA[at / 4u][at % 4u];
#elif BYTES{{i}} >= 4
    return DATA[at];
#else
#if SHARES_WORDS
    let word = atomicLoad(&DATA[at / PER_WORD]);
#elif BYTES{{i}} == 2 && MODE{{i}} == vector
    let word = DATA[at / 4u][at / 2u % 2u];
#else
    let word = DATA[at / PER_WORD];
#endif
    return DECODE(word >> (at % PER_WORD * BITS));
#endif
}

// `whole` is false at the end of the walk, where the lanes past the end repeat the first one's place.
fn load{{i}}(at: vec4u, whole: bool) -> array<VALUE, 4> {
#if MODE{{i}} == same
    let value = load_one{{i}}(at.x);
    return array(value, value, value, value);
#else
#if MODE{{i}} == vector
    if whole {
        let unit = DATA[at.x / 4u];
#if BYTES{{i}} == 1
        return array(DECODE(unit), DECODE(unit >> 8u), DECODE(unit >> 16u), DECODE(unit >> 24u));
#elif BYTES{{i}} == 2
        return array(DECODE(unit.x), DECODE(unit.x >> 16u), DECODE(unit.y), DECODE(unit.y >> 16u));
#else
        return array(unit.x, unit.y, unit.z, unit.w);
#endif
    }
#endif
    return array(load_one{{i}}(at.x), load_one{{i}}(at.y), load_one{{i}}(at.z), load_one{{i}}(at.w));
#endif
}
#endif

#if i < RESULTS
#if MODE{{i}} != vector
fn store_one{{i}}(at: u32, value: VALUE) {
#if SHARES_WORDS
    let shift = at % PER_WORD * BITS;
    atomicAnd(&DATA[at / PER_WORD], ~(((1u << BITS) - 1u) << shift));
    atomicOr(&DATA[at / PER_WORD], ENCODE(value) << shift);
#else
    DATA[at] = value;
#endif
}
#endif

fn store{{i}}(at: vec4u, valid: vec4<bool>, v0: VALUE, v1: VALUE, v2: VALUE, v3: VALUE) {
    // A narrow result is a vector only if its lanes past the end fall on the allocation's padding.
#if MODE{{i}} == vector && BYTES{{i}} == 1
    DATA[at.x / 4u] = ENCODE(v0) | (ENCODE(v1) << 8u) | (ENCODE(v2) << 16u) | (ENCODE(v3) << 24u);
#elif MODE{{i}} == vector && BYTES{{i}} == 2
    DATA[at.x / 4u] = vec2u(ENCODE(v0) | (ENCODE(v1) << 16u), ENCODE(v2) | (ENCODE(v3) << 16u));
#elif MODE{{i}} == vector
    if valid.w {
        DATA[at.x / 4u] = vec4(v0, v1, v2, v3);
        return;
    }
#for lane in 0..3
    if valid[lane] { DATA[at.x / 4u][lane] = v{{lane}}; }
#endfor
#else
#for lane in 0..4
    if valid[lane] { store_one{{i}}(at[lane], v{{lane}}); }
#endfor
#endif
}
#endif
#endif
#endfor
