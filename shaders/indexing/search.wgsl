// For each value, counts the keys of a sorted list that come before it. An invocation takes ITEMS values at once, so
// that their loads overlap. `bisect` halves the list. For many values, `plant` first makes a tree of it, in which
// one load quarters the list and the top levels lie close together; `descend` searches that.
// Defines: those of sort/keys.wgsl; ITEMS; RIGHT, if a key that equals the value counts too.

const THREADS = 256u;

struct Params {
    size: u32,
    length: u32,  // of the list, at least 1
    keys_skip: u32,
    values_skip: u32,
    result_skip: u32,
    flip: u32,
    height: u32,  // the tree's levels
}

#include "sort/keys.wgsl"

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> keys: array<Key>;
@group(0) @binding(2) var<storage, read> values: array<Key>;
@group(0) @binding(3) var<storage, read_write> result: array<u32>;

// Levels follow each other from the root down. The lowest has every key's ordinal, and each other one the last of
// each node below it. The last key also fills what is left of a level.
struct Node {
    low: vec4u,
#if WIDE
    high: vec4u,
#endif
}

@group(0) @binding(4) var<storage, read_write> planted: array<Node>;
@group(0) @binding(5) var<storage, read> tree: array<Node>;

// The last node of a level, where the lowest is level 1.
fn last_node(level: u32) -> u32 {
    return (params.length - 1u) >> (2u * level);
}

fn value_at(element: u32) -> Key {
    return ordinal(values[params.values_skip + min(element, params.size - 1u)]);
}

fn comes_before(key: Key, value: Key) -> u32 {
#if RIGHT
    return u32(!precedes(value, key));
#else
    return u32(precedes(key, value));
#endif
}

fn count_before(node: Node, value: Key) -> u32 {
    var count = 0u;
    #for k in 0..4
    #if WIDE
    count += comes_before(Key(node.low[{{k}}], node.high[{{k}}]), value);
    #else
    count += comes_before(node.low[{{k}}], value);
    #endif
    #endfor
    return count;
}

@compute @workgroup_size(THREADS)
fn plant(@builtin(global_invocation_id) id: vec3u) {
    var number = id.x;
    var level = params.height;
    while level > 0u && number > last_node(level) {
        number -= last_node(level) + 1u;
        level--;
    }
    if level == 0u {
        return;
    }
    var node: Node;
    #for k in 0..4
    let key{{k}} = ordinal(keys[params.keys_skip + min((4u * number + {{k + 1}}u) << (2u * level - 2u), params.length) - 1u]);
    #if WIDE
    node.low[{{k}}] = key{{k}}.x;
    node.high[{{k}}] = key{{k}}.y;
    #else
    node.low[{{k}}] = key{{k}};
    #endif
    #endfor
    planted[id.x] = node;
}

@compute @workgroup_size(THREADS)
fn descend(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    #for k in 0..ITEMS
    let element{{k}} = (group.x * ITEMS + {{k}}u) * THREADS + thread;
    let value{{k}} = value_at(element{{k}});
    var count{{k}} = 0u;
    #endfor
    var start = 0u;
    for (var level = params.height; level > 0u; level--) {
        #for k in 0..ITEMS
        let number{{k}} = min(count{{k}}, last_node(level));
        count{{k}} = 4u * number{{k}} + count_before(tree[start + number{{k}}], value{{k}});
        #endfor
        start += last_node(level) + 1u;
    }
    #for k in 0..ITEMS
    if element{{k}} < params.size {
        result[params.result_skip + element{{k}}] = min(count{{k}}, params.length);
    }
    #endfor
}

@compute @workgroup_size(THREADS)
fn bisect(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    #for k in 0..ITEMS
    let element{{k}} = (group.x * ITEMS + {{k}}u) * THREADS + thread;
    let value{{k}} = value_at(element{{k}});
    var low{{k}} = params.keys_skip;
    #endfor
    for (var left = params.length; left > 1u; left -= left / 2u) {
        #for k in 0..ITEMS
        low{{k}} += left / 2u * comes_before(ordinal(keys[low{{k}} + left / 2u - 1u]), value{{k}});
        #endfor
    }
    #for k in 0..ITEMS
    if element{{k}} < params.size {
        let last = comes_before(ordinal(keys[low{{k}}]), value{{k}});
        result[params.result_skip + element{{k}}] = low{{k}} - params.keys_skip + last;
    }
    #endfor
}
