// The target of a compound assignment is evaluated once, in a `for` header too.
// Gives: [1, 3, 0, 0]
@group(0) @binding(0) var<storage, read_write> out: array<i32>;
var<private> calls: i32;

fn next() -> i32 { calls++; return calls; }

@compute @workgroup_size(1)
fn main() {
    out[1] = 7;
    for (var i = 0; i < 1; out[next()] %= 4) { i++; }
    out[0] = calls;
}
