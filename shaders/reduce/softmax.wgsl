// softmax along an axis of any stride. Each invocation keeps LOADS loads of WIDTH (1 or 4) elements in registers.
// If a team holds a whole row, it finds the row's statistics itself, and the row is read once. Otherwise
// GIVEN is set, a reduction has found them, and a team normalises one chunk.
// Other defines: ELEMENT, STATE, and those of job.wgsl.

#define HELD 1
#include "../elements.wgsl"
#include "exponentials.wgsl"
#include "team.wgsl"

#if ELEMENT == f16
enable f16;
#endif

#if WIDTH == 4
alias Stored = vec4<ELEMENT>;
alias Values = vec4<Real>;
fn greatest_of(v: Values) -> Real { return max(max(ranked(v.x), ranked(v.y)), max(ranked(v.z), ranked(v.w))); }
fn total_of(v: Values) -> Real { return (v.x + v.y) + (v.z + v.w); }
fn decay_each(v: Values) -> Values { return Values(decay(v.x), decay(v.y), decay(v.z), decay(v.w)); }
#else
alias Stored = ELEMENT;
alias Values = Real;
fn greatest_of(v: Values) -> Real { return ranked(v); }
fn total_of(v: Values) -> Real { return v; }
fn decay_each(v: Values) -> Values { return decay(v); }
#endif

@group(0) @binding(1) var<storage, read> source: array<Stored>;
@group(0) @binding(2) var<storage, read> statistics: array<State>;
@group(0) @binding(3) var<storage, read_write> sink: array<Stored>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn softmax(invocation: Invocation) {
    let job = job_of(invocation);
    let lanes = 1u << params.along_bits;
    let count = job.count / {{WIDTH}}u;
    let source_start = (job.source + job.first * params.along.source) / {{WIDTH}}u;
    let sink_start = (job.sink + job.first * params.along.sink) / {{WIDTH}}u;

#for n in 0..LOADS
    let i{{n}} = job.lane + {{n}}u * lanes;
    var v{{n}} = Values(-infinity());
    if i{{n}} < count {
        v{{n}} = Values(source[source_start + i{{n}} * params.along.source]);
    }
#endfor

#if GIVEN
    var row = identity();
    if job.exists {
        row = statistics[job.extra];
    }
    let greatest = row.x;
#else
    // Each invocation shifts by its own greatest element, so that the team has to meet only once.
    var greatest = LOWEST;
#for n in 0..LOADS
    greatest = max(greatest, greatest_of(v{{n}}));
#endfor
#endif

    var total = Values();
#for n in 0..LOADS
    v{{n}} = decay_each(v{{n}} - greatest);
    total += v{{n}};
#endfor
#if !GIVEN
    let row = combine_along_team(Held(State(greatest, total_of(total))), invocation)[0];
#endif

    let scale = decay(greatest - row.x) / row.y;
    let undefined = Values(Real(f32_from_bits(NAN_BITS)));
#for n in 0..LOADS
    if i{{n}} < count {
        sink[sink_start + i{{n}} * params.along.sink] = Stored(select(undefined, v{{n}} * scale, is_defined(row)));
    }
#endfor
}
