// What the reduction kernels read and write, and the operation that they apply.
// An operation gives `State`, `Result`, `identity`, `lift` (an element's state), `combine` and `finish`.
// Defines: FAMILY (the operation's file), ELEMENT (the type in memory), BYTES (four elements to a word),
// FIRST (reads elements, not states), LAST (writes results, not states), SCALAR_SINK, WIDTH.

#include "../elements.wgsl"
#include "{{FAMILY}}.wgsl"
#include "team.wgsl"

#if ELEMENT == f16
enable f16;
#endif

#if FIRST
alias Loaded = ELEMENT;
fn state_of(loaded: Loaded, position: u32) -> State { return lift(loaded, flat_index(position)); }
#elif FAMILY == extremes
alias Loaded = State;
fn state_of(loaded: Loaded, position: u32) -> State { return moved(loaded, flat_index(position)); }
#else
alias Loaded = State;
fn state_of(loaded: Loaded, position: u32) -> State { return loaded; }
#endif

fn flat_index(position: u32) -> u32 { return params.start.extra + position * params.along.extra; }

// `quads` is a second view of the memory in `source`.
@group(0) @binding(1) var<storage, read> source: array<Loaded>;
#if BYTES
@group(0) @binding(2) var<storage, read> quads: array<u32>;
fn load(index: u32) -> u32 { return byte_in(source[index / 4u], index); }
fn load_quad(index: u32) -> vec4u { return (vec4u(quads[index]) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(0xffu); }
#elif WIDTH == 4
@group(0) @binding(2) var<storage, read> quads: array<vec4<Loaded>>;
fn load(index: u32) -> Loaded { return source[index]; }
fn load_quad(index: u32) -> vec4<Loaded> { return quads[index]; }
#else
@group(0) @binding(2) var<storage, read> quads: array<u32>;
fn load(index: u32) -> Loaded { return source[index]; }
#endif

#if LAST
alias Stored = Result;
#else
alias Stored = State;
#endif

#if HELD == 4 && SCALAR_SINK
alias Row = vec4<Stored>;
#else
alias Row = array<Stored, HELD>;
#endif
@group(0) @binding(3) var<storage, read_write> sink: array<Row>;

// Ends a job: combines the team's states, and stores them from its first lane.
fn deliver(own: Held, job: Job, invocation: Invocation) {
    var held = combine_along_team(own, invocation);
    if !job.exists || job.lane != 0u {
        return;
    }
    let place = (job.sink + job.chunk * params.along.sink) / {{HELD}}u;
    var row = Row();
#for k in 0..HELD
#if LAST
    row[{{k}}] = finish(held[{{k}}]);
#else
    if params.resume != 0u {
        held[{{k}}] = combine(sink[place][{{k}}], held[{{k}}]);
    }
    row[{{k}}] = held[{{k}}];
#endif
#endfor
    sink[place] = row;
}

// Combines eight states in pairs, which loses less precision than one after another.
fn combine_eight(a: State, b: State, c: State, d: State, e: State, f: State, g: State, h: State) -> State {
    return combine(combine(combine(a, b), combine(c, d)), combine(combine(e, f), combine(g, h)));
}
