// One pass of Stockham's Fourier transform along the middle axis of (outer, length, inner). A workgroup
// transforms LINES lines of POINTS points in STAGES stages, which hand over through workgroup memory.
// A length of more than POINTS takes several passes, each a larger stage of the same kind.
// Defines: those of butterflies.wgsl; POINTS; LINES; THREADS; DONE_0 and so on, the product of the earlier
// radices; READS_ACROSS and WRITES_ACROSS, where neighbours in memory are of different lines; TWISTS, unless
// the pass is the first; SOURCE (complex, real or hermitian); REAL_RESULT; SOURCE_FACTORS; RESULT_FACTORS.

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

var<workgroup> tile: array<Complex, {{(POINTS * LINES + 15) / 16 * 16}}>;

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
    return place ^ ((place >> 4u) & 15u);  // Strides that are powers of two would meet in one bank.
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

fn load(line: Line, point: u32) -> Complex {
#if READS_ACROSS
    let position = line.start + point * params.spread;
    let pitch = params.inner;
#else
    let position = point;
    let pitch = 1u;
#endif
    var value = Complex();
    let first = params.source_first + line.outer * params.source_side * pitch + line.inner;
#if SOURCE == hermitian
    // The second half mirrors the first, and a point that mirrors itself is real.
    let stored = min(position, params.source_length - position);
    if position < params.source_length && stored < params.source_side {
        value = source[first + stored * pitch];
        value = select(value, conjugate(value), stored != position);
        value.y = select(value.y, T(), stored == 0u || 2u * stored == params.source_length);
    }
#else
    if position < params.source_length {
    #if SOURCE == real
        value.x = source[first + position * pitch];
    #else
        value = source[first + position * pitch];
    #endif
    }
#endif
    value.y *= params.source_sign;
#if SOURCE_FACTORS
    value = times(value, source_factors[min(position, params.source_length - 1u)]);
#endif
    return value;
}

fn store(line: Line, point: u32, transformed: Complex) {
#if TWISTS
    let within = line.start % params.done;
    let position = (line.start - within) * POINTS + within + point * params.done;
#else
    let position = line.start * POINTS + point;
#endif
#if WRITES_ACROSS
    let pitch = params.inner;
#else
    let pitch = 1u;
#endif
    if position < params.result_side {
        var value = transformed;
#if RESULT_FACTORS
        value = times(conjugate(value), result_factors[position]);
#endif
        value *= Complex(params.real_scale, params.imaginary_scale);
        let place = params.result_first + (line.outer * params.result_side + position) * pitch + line.inner;
#if REAL_RESULT
        result[place] = value.x;
#else
        result[place] = value;
#endif
    }
}

@compute @workgroup_size(THREADS)
fn transform(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let first_line = group.x * LINES;
#for s in 0..STAGES
#define R RADIX_{{s}}
#define DONE DONE_{{s}}
#define ROUNDS ((LINES * POINTS / R + THREADS - 1) / THREADS)
    {
        const BUTTERFLIES = {{POINTS / R}}u;
    #for m in 0..ROUNDS
        #if s == STAGES - 1
        let share{{m}} = share_of(thread + {{m * THREADS}}u, BUTTERFLIES, WRITES_ACROSS);
        #else
        let share{{m}} = share_of(thread + {{m * THREADS}}u, BUTTERFLIES, READS_ACROSS);
        #endif
        let line{{m}} = line_at(min(first_line + share{{m}}.line, params.lines - 1u));
        var points{{m}} = Points_{{s}}(
        #for t in 0..R
            #if s == 0
            load(line{{m}}, share{{m}}.butterfly + {{t}}u * BUTTERFLIES),
            #else
            tile[slot(share{{m}}.line, share{{m}}.butterfly + {{t}}u * BUTTERFLIES)],
            #endif
        #endfor
        );
    #endfor
    #if s > 0 && s < STAGES - 1
        workgroupBarrier();
    #endif
    #for m in 0..ROUNDS
        let within{{m}} = share{{m}}.butterfly % DONE;
        #if s > 0
        twist_{{s}}(&points{{m}}, Complex(1, 0), within{{m}}, {{DONE * R}}u, PI / {{2 * DONE * R}}.0);
        #elif TWISTS
        {
            let part = line{{m}}.start % params.done;
            let whole = params.done * POINTS;
            let first = root(part * share{{m}}.butterfly, whole, params.unit);
            twist_0(&points{{m}}, first, part * BUTTERFLIES, whole, params.unit);
        }
        #endif
        butterfly_{{s}}(&points{{m}});
        let start{{m}} = (share{{m}}.butterfly - within{{m}}) * R + within{{m}};
        if share{{m}}.exists {
        #if s < STAGES - 1
            #for t in 0..R
            tile[slot(share{{m}}.line, start{{m}} + {{t * DONE}}u)] = points{{m}}[{{t}}];
            #endfor
        #else
            if first_line + share{{m}}.line < params.lines {
                #for t in 0..R
                store(line{{m}}, start{{m}} + {{t * DONE}}u, points{{m}}[{{t}}]);
                #endfor
            }
        #endif
        }
    #endfor
    #if s < STAGES - 1
        workgroupBarrier();
    #endif
    }
#undef R
#undef DONE
#undef ROUNDS
#endfor
}
