// One pass of Stockham's Fourier transform along the middle axis of (outer, length, inner). A workgroup
// transforms LINES lines of POINTS points in STAGES stages, which hand over through workgroup memory.
// A length of more than POINTS takes several passes, each a larger stage of the same kind.
// Defines: those of butterflies.wgsl; POINTS; LINES; THREADS; DONE_0 and so on, the product of the earlier
// radices; READS_ACROSS and WRITES_ACROSS, where neighbours in memory are of different lines; TWISTS, unless
// the pass is the first; SOURCE (complex, real or hermitian); PADS, if it has fewer points than the transform;
// REAL_RESULT; CUTS, if it has fewer too; SOURCE_FACTORS; RESULT_FACTORS; PARTS, 2 to hand over the real and then
// the imaginary parts, in half the memory; PAIRS, if a real row of 2 POINTS is taken as POINTS complex numbers.

#include "butterflies.wgsl"

struct Params {
    unit: T,  // pi / 2 / (done * POINTS)
    source_sign: T,  // -1 conjugates, which at both ends gives the inverse transform
    real_scale: T,
    imaginary_scale: T,
    lines: u32,
    inner: u32,
    spread: u32,  // length / POINTS, the distance between a line's points
    done: u32,  // the product of the earlier passes' POINTS
    source_first: u32,
    source_side: u32,
    source_length: u32,  // zeros are read from here on
    result_first: u32,
    result_side: u32,  // nothing is written from here on
}

@group(0) @binding(0) var<uniform> params: Params;
#if SOURCE == real
@group(0) @binding(1) var<storage, read> source: array<T>;
#else
@group(0) @binding(1) var<storage, read> source: array<Complex>;
#endif
#if REAL_RESULT
@group(0) @binding(2) var<storage, read_write> result: array<T>;
#else
@group(0) @binding(2) var<storage, read_write> result: array<Complex>;
#endif
// For Bluestein's algorithm: a factor for each position. The result's multiply its conjugate.
@group(0) @binding(3) var<storage, read> source_factors: array<Complex>;
@group(0) @binding(4) var<storage, read> result_factors: array<Complex>;

#if PARTS == 1
var<workgroup> tile: array<Complex, {{(POINTS * LINES + 31) / 32 * 32}}>;
#define PART(point, part) point
#else
var<workgroup> tile: array<T, {{(POINTS * LINES + 31) / 32 * 32}}>;
#define PART(point, part) point[part]
#endif

// An invocation's share of a stage: one butterfly of one line of the tile.
struct Share {
    line: u32,
    butterfly: u32,
    exists: bool,
}

fn share_of(number: u32, butterflies: u32, across: bool) -> Share {
    let exists = number < LINES * butterflies;
    let held = min(number, LINES * butterflies - 1u);
    if across {
        return Share(held % LINES, held / LINES, exists);
    }
    return Share(held / butterflies, held % butterflies, exists);
}

fn slot(line: u32, point: u32) -> u32 {
#if READS_ACROSS
    let place = point * LINES + line;
#else
    let place = line * POINTS + point;
#endif
#if POINTS % 2 == 0
    return place ^ ((place >> 4u) & 31u);  // Strides that are powers of two would meet in one bank.
#else
    return place;
#endif
}

// Where a line lies in the tensor. Its points are at `start`, `start + spread` and so on.
struct Line {
    outer: u32,
    start: u32,
    inner: u32,
}

fn line_at(number: u32) -> Line {
#if READS_ACROSS
    let row = number / params.inner;
    return Line(row / params.spread, row % params.spread, number % params.inner);
#else
    return Line(number, 0u, 0u);
#endif
}

fn source_at(line: Line, position: u32) -> Complex {
#if READS_ACROSS
    let place = params.source_first + (line.outer * params.source_side + position) * params.inner + line.inner;
#else
    let place = params.source_first + line.outer * params.source_side + position;
#endif
#if SOURCE == real
    return Complex(source[place], 0);
#else
    return source[place];
#endif
}

// Loads are clamped and not branched round, so that all of an invocation's are in flight together.
fn signal_at(line: Line, position: u32) -> Complex {
    var stored = position;
#if SOURCE == hermitian
    stored = min(position, params.source_length - position);  // The second half mirrors the first.
#endif
#if PADS
    let exists = position < params.source_length && stored < params.source_side;
    var value = select(Complex(), source_at(line, min(stored, params.source_side - 1u)), exists);
#else
    var value = source_at(line, stored);
#endif
#if SOURCE == hermitian
    value.y = select(value.y, -value.y, stored != position);
    value.y = select(value.y, T(), stored == 0u || 2u * stored == params.source_length);
#endif
#if SOURCE != real
    value.y *= params.source_sign;
#endif
#if SOURCE_FACTORS
    value = times(value, source_factors[min(position, params.source_length - 1u)]);
#endif
    return value;
}

// The turn that the odd points of a paired row have against the even ones, times i.
fn odd_turn(term: u32) -> Complex {
    return -conjugate(root(term, {{2 * POINTS}}u, PI / {{4 * POINTS}}.0).yx);
}

fn load(line: Line, point: u32) -> Complex {
#if PAIRS && SOURCE == real
    return Complex(signal_at(line, 2u * point).x, signal_at(line, 2u * point + 1u).x);
#elif PAIRS
    let low = signal_at(line, point);
    let high = signal_at(line, point + POINTS);
    return low + high + times(low - high, odd_turn(point));
#elif READS_ACROSS
    return signal_at(line, line.start + point * params.spread);
#else
    return signal_at(line, point);
#endif
}

fn put(line: Line, position: u32, transformed: Complex) {
#if CUTS
    if position >= params.result_side {
        return;
    }
#endif
    var value = transformed;
#if RESULT_FACTORS
    value = times(conjugate(value), result_factors[position]);
#endif
    value *= Complex(params.real_scale, params.imaginary_scale);
#if WRITES_ACROSS
    let place = params.result_first + (line.outer * params.result_side + position) * params.inner + line.inner;
#else
    let place = params.result_first + line.outer * params.result_side + position;
#endif
#if REAL_RESULT
    result[place] = value.x;
#else
    result[place] = value;
#endif
}

fn store(line: Line, point: u32, value: Complex) {
#if PAIRS
    put(line, 2u * point, value);
    put(line, 2u * point + 1u, value.yx);
#elif TWISTS
    let within = line.start % params.done;
    put(line, (line.start - within) * POINTS + within + point * params.done, value);
#else
    put(line, line.start * POINTS + point, value);
#endif
}

// A real row's terms k and POINTS - k come from the same two of its pairs' transform.
fn store_unpaired(line: Line, term: u32, own: Complex, mirror: Complex) {
    let even = 0.5 * (own + conjugate(mirror));
    let odd = 0.5 * times(own - conjugate(mirror), odd_turn(term));
    put(line, term, even - odd);
    put(line, POINTS - term, conjugate(even + odd));
}

// An invocation takes ROUNDS butterflies in a stage. Unpairing is a last stage, whose butterflies have two points.
#if PAIRS && SOURCE == real
#define UNPAIRS 1
#else
#define UNPAIRS 0
#endif
#define ROUNDS ((LINES * GAP + THREADS - 1) / THREADS)

@compute @workgroup_size(THREADS)
fn transform(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let first_line = group.x * LINES;
#for s in 0..STAGES + UNPAIRS
    #if s < STAGES
    #define R RADIX_{{s}}
    #define GAP (POINTS / R)
    #define POINT(butterfly, t) butterfly + t * GAP
    #else
    #define R 2
    #define GAP (POINTS / 2 + 1)
    #define POINT(butterfly, t) select(butterfly, (POINTS - butterfly) % POINTS, t == 1)
    #endif

    #for m in 0..ROUNDS
    #if s == STAGES - 1
    let share{{s}}_{{m}} = share_of(thread + {{m * THREADS}}u, GAP, WRITES_ACROSS);
    #else
    let share{{s}}_{{m}} = share_of(thread + {{m * THREADS}}u, GAP, READS_ACROSS);
    #endif
    let line{{s}}_{{m}} = line_at(min(first_line + share{{s}}_{{m}}.line, params.lines - 1u));
    var points{{s}}_{{m}}: array<Complex, R>;
    #endfor

    // The stage gets its points, from the source or from the stage before it.
    #if s == 0
    #for m in 0..ROUNDS
    #for t in 0..R
    points0_{{m}}[{{t}}] = load(line0_{{m}}, POINT(share0_{{m}}.butterfly, {{t}}));
    #endfor
    #endfor
    #else
    #define EARLIER RADIX_{{s - 1}}
    #for part in 0..PARTS
    #if s > 1 || part > 0
    workgroupBarrier();
    #endif
    #for m in 0..(LINES * POINTS / EARLIER + THREADS - 1) / THREADS
    if share{{s - 1}}_{{m}}.exists {
        #for t in 0..EARLIER
        tile[slot(share{{s - 1}}_{{m}}.line, start{{s - 1}}_{{m}} + t * DONE_{{s - 1}})] = PART(points{{s - 1}}_{{m}}[{{t}}], part);
        #endfor
    }
    #endfor
    workgroupBarrier();
    #for m in 0..ROUNDS
    #for t in 0..R
    PART(points{{s}}_{{m}}[{{t}}], part) = tile[slot(share{{s}}_{{m}}.line, POINT(share{{s}}_{{m}}.butterfly, {{t}}))];
    #endfor
    #endfor
    #endfor
    #undef EARLIER
    #endif

    #for m in 0..ROUNDS
    #define SHARE share{{s}}_{{m}}
    #define LINE line{{s}}_{{m}}
    #define OWN points{{s}}_{{m}}
    #if s < STAGES
    let within{{s}}_{{m}} = SHARE.butterfly % DONE_{{s}};
    let start{{s}}_{{m}} = (SHARE.butterfly - within{{s}}_{{m}}) * R + within{{s}}_{{m}};
    #if s > 0
    twist_{{s}}(&OWN, Complex(1, 0), within{{s}}_{{m}}, DONE_{{s}} * R, PI / (2 * DONE_{{s}} * R));
    #elif TWISTS
    {
        let part = LINE.start % params.done;
        let whole = params.done * POINTS;
        twist_0(&OWN, root(part * SHARE.butterfly, whole, params.unit), part * GAP, whole, params.unit);
    }
    #endif
    butterfly_{{s}}(&OWN);
    #endif
    #if s == STAGES + UNPAIRS - 1
    if SHARE.exists && first_line + SHARE.line < params.lines {
        #if UNPAIRS
        store_unpaired(LINE, SHARE.butterfly, OWN[0], OWN[1]);
        #else
        #for t in 0..R
        store(LINE, start{{s}}_{{m}} + t * DONE_{{s}}, OWN[{{t}}]);
        #endfor
        #endif
    }
    #endif
    #undef SHARE
    #undef LINE
    #undef OWN
    #endfor
    #undef R
    #undef GAP
    #undef POINT
#endfor
}
