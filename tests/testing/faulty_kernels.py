"""Faulty kernels, each written together with its correct twin.

`<<wrong|right>>` marks where the two differ. The line of the fault ends in `// fault`, and the other line of
a race in `// other`. Each runs as two workgroups of 64, on 128 elements of `x`, `y` and `scratch`.
"""

import re
from typing import NamedTuple

WORKGROUPS = 2
LENGTH = 128

HEAD = """\
struct Body { position: vec3f, mass: f32 }
struct Tally { count: atomic<u32>, last: u32, bins: array<atomic<u32>, 8> }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<storage, read_write> scratch: array<f32>;
@group(0) @binding(3) var<storage, read_write> bodies: array<Body, 128>;
@group(0) @binding(4) var<storage, read_write> tally: Tally;
@group(0) @binding(5) var<uniform> weights: array<vec4f, 4>;
var<workgroup> tile: array<f32, 64>;
var<workgroup> square: array<array<f32, 8>, 8>;
var<workgroup> quads: array<vec4f, 16>;
var<workgroup> flag: u32;
var<private> history: array<f32, 4>;
"""
MAIN = """
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32,
        @builtin(workgroup_id) group: vec3u) {
    let i = id.x;
"""
CHOICE = re.compile(r"<<(.*?)\|(.*?)>>(?!>)")


class Twins(NamedTuple):
    kind: str
    variable: str | None
    body: str
    functions: str = ""

    def source(self, faulty):
        return CHOICE.sub(r"\1" if faulty else r"\2", f"{HEAD}{self.functions}{MAIN}{self.body}\n}}")

    def lines(self):
        numbered = enumerate(self.source(True).splitlines(), 1)
        return {number for number, line in numbered if line.endswith(("// fault", "// other"))}


TWINS = {
    "read of a neighbour with no barrier": Twins("race", "tile", """
        tile[lane] = x[i]; // other
        <<|workgroupBarrier();>>
        y[i] = tile[63 - lane]; // fault"""),
    "storage barrier for workgroup memory": Twins("race", "tile", """
        tile[lane] = x[i]; // other
        <<storageBarrier|workgroupBarrier>>();
        y[i] = tile[63 - lane]; // fault"""),
    "workgroup barrier for storage": Twins("race", "scratch", """
        scratch[i] = x[i]; // other
        <<workgroupBarrier|storageBarrier>>();
        y[i] = scratch[i ^ 1]; // fault"""),
    "barrier used across workgroups": Twins("race", "scratch", """
        scratch[i] = x[i]; // other
        storageBarrier();
        y[i] = scratch[i ^ <<64|32>>]; // fault"""),
    "tile overwritten while it is still read": Twins("race", "tile", """
        for (var round = 0; round < 2; round++) {
            tile[lane] = x[i]; // fault
            workgroupBarrier();
            y[i] += tile[63 - lane]; // other
            <<|workgroupBarrier();>>
        }"""),
    "reduction with no barrier in its loop": Twins("race", "tile", """
        tile[lane] = x[i];
        workgroupBarrier();
        for (var stride = 32u; stride > 0; stride /= 2) {
            if lane < stride { tile[lane] += tile[lane + stride]; } // fault
            <<|workgroupBarrier();>>
        }
        if lane == 0 { y[group.x] = tile[0]; }"""),
    "scan in place": Twins("race", "tile", """
        tile[lane] = x[i];
        for (var step = 1u; step < 64; step *= 2) {
            workgroupBarrier();
            var before = 0.0;
            if lane >= step { before = tile[lane - step]; } // other
            <<|workgroupBarrier();>>
            tile[lane] += before; // fault
        }"""),
    "counter that is not atomic": Twins("race", "tally", """
        <<tally.last += 1|atomicAdd(&tally.count, 1u)>>; // fault"""),
    "all write the same value": Twins("race", "flag", """
        if <<x[i] >= 0|lane == 0>> { flag = 1; } // fault"""),
    "one slot for every workgroup": Twins("race", "y", """
        if lane == 0 { y[<<0|group.x>>] = x[i]; } // fault"""),
    "stencil in place": Twins("race", "y", """
        let left = <<y|x>>[max(i, 1) - 1]; // other
        y[i] = left; // fault"""),
    "components of one vector": Twins("race", "quads", """
        <<quads[lane / 4][lane % 4] = x[i];|if lane < 16 { quads[lane][lane % 4] = x[i]; }>> // fault"""),
    "component written while another is read": Twins("race", "bodies", """
        bodies[i].position.x = x[i]; // other
        y[i] = bodies[i ^ 1].<<position.y|mass>>; // fault"""),
    "whole struct read while a member is written": Twins("race", "bodies", """
        let body = bodies[i <<^ 1|>>]; // other
        bodies[i].mass = body.position.x; // fault"""),
    "transpose with no barrier": Twins("race", "square", """
        square[lane / 8][lane % 8] = x[i]; // other
        <<|workgroupBarrier();>>
        y[i] = square[lane % 8][lane / 8]; // fault"""),
    "broadcast without a uniform load": Twins("race", "flag", """
        if lane == 0 { flag = 3; } // other
        y[i] = f32(<<flag|workgroupUniformLoad(&flag)>>); // fault"""),
    "one reader of many goes on to write": Twins("race", "flag", """
        let seen = flag; // other
        <<|workgroupBarrier();>>
        if lane == 63 { flag = seen + 1; } // fault"""),
    "write through a pointer in a function": Twins("race", "tile", """
        put(&tile[lane <</ 2|>>], x[i]);""", """
        fn put(slot: ptr<workgroup, f32>, value: f32) {
            *slot = value; // fault
        }"""),
    "subgroup barrier across subgroups": Twins("race", "tile", """
        tile[lane] = x[i]; // other
        subgroupBarrier();
        y[i] = tile[lane ^ <<32|1>>]; // fault"""),
    "guard that is off by one": Twins("out-of-bounds", "y", """
        if i + 1 <<<=|<>> arrayLength(&y) { y[i + 1] = 1; } // fault"""),
    "index that wraps below zero": Twins("out-of-bounds", "x", """
        y[i] = x[<<i|max(i, 1)>> - 1]; // fault"""),
    "negative index": Twins("out-of-bounds", "x", """
        y[i] = x[<<i32(i) - 2|abs(i32(i) - 2)>>]; // fault"""),
    "select that takes the stray read": Twins("out-of-bounds", "x", """
        y[i] = select(0, x[i + 1], i < <<128|127>>); // fault"""),
    "select of a call's stray read": Twins("out-of-bounds", "x", """
        y[i] = select(0, after(i), i < <<128|127>>);""", """
        fn after(i: u32) -> f32 {
            if i % 2 == 0 { return 1; }
            return 2 * x[i + 1]; // fault
        }"""),
    "select that takes the racing read": Twins("race", "tile", """
        if lane == 0 { tile[0] = 1; } // other
        y[i] = select(0, tile[0], lane <<>|==>> 0); // fault"""),
    "guard that does not short-circuit": Twins("out-of-bounds", "x", """
        if (i < 127) <<==|&>> (x[i + 1] > 0) { y[i] = 1; } // fault"""),
    "stray read before its guard": Twins("out-of-bounds", "x", """
        let next = x[i + 1]; // fault
        if i < <<128|127>> { y[i] = next; }"""),
    "stray read times a mask": Twins("out-of-bounds", "x", """
        y[i] = f32(u32(x[i + 1]) * u32(i < <<128|127>>)); // fault"""),
    "stray read in one component": Twins("out-of-bounds", "x", """
        var body = Body(vec3(x[i], x[i + 1], 0) * 2, 1); // fault
        body.position.z += 1;
        y[i] = body.position.<<zy|zx>>.y + body.mass;"""),
    "stray read in a swizzle that is assigned": Twins("out-of-bounds", "x", """
        var v = vec3(1.0);
        v.zx += vec2(x[i + 1], 2); // fault
        y[i] = v.<<z|x>>;"""),
    "stray read that is overwritten": Twins("out-of-bounds", "x", """
        var window: array<f32, 2>;
        window[lane % 2] = x[i + 1]; // fault
        if i == 127 { window[<<0|1>>] = 0; }
        y[i] = window[0] + window[1];"""),
    "stray read that passes through a tile": Twins("out-of-bounds", "x", """
        tile[lane] = x[i + 1]; // fault
        workgroupBarrier();
        if lane <<>=|>>> 0 { y[i] = tile[63 - lane]; }"""),
    "stray read that a subgroup adds up": Twins("out-of-bounds", "x", """
        y[i] = subgroup<<Inclusive|Exclusive>>Add(x[i + 1]); // fault"""),
    "stray read in a loop that few stay in": Twins("out-of-bounds", "x", """
        var last = 0.0;
        for (var k = 0u; k < lane; k++) { last = x[i + k]; } // fault
        if i + lane <= <<130|128>> { y[i] = last; }"""),
    "stray read as an index": Twins("out-of-bounds", "x", """
        y[i] = tile[u32(x[<<i + 1|i>>]) % 64]; // fault"""),
    "power of a negative base": Twins("undefined", None, """
        y[i] = pow(<<x[i] - 5|abs(x[i] - 5)>>, 2.0); // fault"""),
    "power of a negative component": Twins("undefined", None, """
        let v = vec2(x[i], -1);
        let powers = select(v, pow(v, vec2(3)), v <<!=|>>> vec2(0)); // fault
        y[i] = powers.x + powers.y;"""),
    "NaN that max hides": Twins("undefined", None, """
        let root = sqrt(x[i] - 5); // fault
        y[i] = <<max(root, 0)|root + f32(root > 1)>>;"""),
    "zero over zero as a bin": Twins("undefined", None, """
        y[i] = f32(u32(x[i] / <<x[i]|(x[i] + 1)>>)); // fault"""),
    "shuffle from outside the subgroup": Twins("undefined", None, """
        let before = subgroupShuffleUp(x[i], 1u); // fault
        y[i] = select(0, before, lane <<|% 32>> > 0);"""),
    "global index into a tile": Twins("out-of-bounds", "tile", """
        y[i] = tile[<<i|lane>>]; // fault"""),
    "inner index that spills into the next row": Twins("out-of-bounds", "square", """
        y[i] = square[0][lane <<|% 8>>]; // fault"""),
    "local array": Twins("out-of-bounds", "window", """
        var window: array<f32, 3>;
        for (var k = 0; k <<<=|<>> 3; k++) { window[k] = x[i]; } // fault"""),
    "private array": Twins("out-of-bounds", "history", """
        history[lane % <<5|4>>] = 1; // fault"""),
    "constant table": Twins("out-of-bounds", "TAPS", """
        y[i] = TAPS[lane % <<4|3>>]; // fault""", "const TAPS = array(0.25, 0.5, 0.25);"),
    "vector component": Twins("out-of-bounds", "bodies", """
        y[i] = bodies[i].position[lane % <<4|3>>]; // fault"""),
    "uniform array": Twins("out-of-bounds", "weights", """
        y[i] = weights[lane / <<4|16>>].x; // fault"""),
    "histogram bin": Twins("out-of-bounds", "tally", """
        atomicAdd(&tally.bins[<<u32(x[i])|min(u32(x[i]), 7)>>], 1u); // fault"""),
    "return before a barrier": Twins("divergent-barrier", None, """
        if <<i >= 100|group.x >= 1>> { return; }
        workgroupBarrier(); // fault"""),
    "barrier inside a branch": Twins("divergent-barrier", None, """
        if <<lane < 32|group.x == 0>> { storageBarrier(); } // fault"""),
    "loop whose length differs by lane": Twins("divergent-barrier", None, """
        for (var k = <<lane|0u>>; k < 100; k += 64) {
            workgroupBarrier(); // fault
        }"""),
    "barrier in a function called by some": Twins("divergent-barrier", None, """
        if <<lane % 2 == 0|true>> { wait(); }""", """
        fn wait() {
            workgroupBarrier(); // fault
        }"""),
    "uniform load by some": Twins("divergent-barrier", None, """
        if <<lane|group.x>> == 0 { y[i] = f32(workgroupUniformLoad(&flag)); } // fault"""),
    "accumulating into an empty buffer": Twins("uninitialized", "scratch", """
        <<|scratch[i] = 0;>>
        scratch[i] += x[i]; // fault"""),
    "reading more than was written": Twins("uninitialized", "scratch", """
        if lane < 60 { scratch[i] = x[i]; }
        storageBarrier();
        if lane < <<64|60>> { y[i] = scratch[i]; } // fault"""),
    "unsigned countdown": Twins("nontermination", None, """
        for (var k = 3u; k <<>=|!=>> 0; k--) { y[i] += 1; } // fault"""),
    "endless loop around a finite one": Twins("nontermination", None, """
        var done = 0;
        while done < 3 { // fault
            for (var k = 0; k < 5; k++) { y[i] += 1; }
            <<|done++;>>
        }"""),
    "endless loop inside a finite one": Twins("nontermination", None, """
        for (var k = 0; k < 5; k++) {
            for (var j = lane; j != 64; j += <<2|1>>) { y[i] += 1; } // fault
        }"""),
}  # fmt: skip
