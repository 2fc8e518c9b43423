// A stable counting sort of one tile by one digit, in a workgroup of one invocation for each digit.
// The workgroup splits into teams. Each team takes a stretch of the tile, and counts its digits apart.
// Defines: ITEMS, the keys of each invocation; SCRATCH_WORDS, at least a word for each digit of each team.

#define TEAMS 16

const THREADS = DIGITS;
const TILE = THREADS * ITEMS;
const TEAM_SIZE = THREADS / TEAMS;

alias Items = array<u32, ITEMS>;

// The counters, then the scan over the digits, then the includer's own use: together they would not fit 16 KiB.
var<workgroup> scratch: array<atomic<u32>, SCRATCH_WORDS>;

fn load(index: u32) -> u32 {
    return atomicLoad(&scratch[index]);
}

fn store(index: u32, value: u32) {
    atomicStore(&scratch[index], value);
}

// Where in the tile an invocation's item lies.
fn slot_of(thread: u32, item: u32) -> u32 {
    return thread / TEAM_SIZE * (TEAM_SIZE * ITEMS) + item * TEAM_SIZE + thread % TEAM_SIZE;
}

// How many of the team's earlier keys have this digit. A counter keeps its count in its upper half, and in
// its lower half a bit for each member that holds the digit in this round.
fn count_in_team(counter: u32, member: u32) -> u32 {
    atomicAdd(&scratch[counter], 0x10000u + (1u << member));
    workgroupBarrier();
    let word = load(counter);
    workgroupBarrier();
    let peers = word & 0xffffu;
    let from_here = countOneBits(peers >> member);
    if from_here == 1u {
        atomicSub(&scratch[counter], peers);
    }
    return (word >> 16u) - from_here;
}

// The inclusive sum over the invocations. Each round reaches four times as far back.
fn scan_digits(count: u32, thread: u32) -> u32 {
    var sum = count;
    #for round in 0..4
    store({{round}}u * THREADS + thread, sum);
    workgroupBarrier();
    #for step in 1..4
    if thread >= {{step << 2 * round}}u {
        sum += load({{round}}u * THREADS + thread - {{step << 2 * round}}u);
    }
    #endfor
    #endfor
    return sum;
}

// Replaces each item's digit with its slot in the sorted tile. Returns the end of the digit `thread` there.
// `scratch` must be free before it, and is free after it.
fn rank(items: ptr<function, Items>, thread: u32) -> u32 {
    #for team in 0..TEAMS
    store({{team}}u * DIGITS + thread, 0u);
    #endfor
    workgroupBarrier();
    let counters = thread / TEAM_SIZE * DIGITS;
    #for k in 0..ITEMS
    let counter{{k}} = counters + (*items)[{{k}}];
    (*items)[{{k}}] = counter{{k}} | (count_in_team(counter{{k}}, thread % TEAM_SIZE) << 16u);
    #endfor
    workgroupBarrier();

    // An invocation reads only its own digit's counters, so the scan may overwrite them with no barrier.
    var count = 0u;
    #for team in 0..TEAMS
    let before{{team}} = count;
    count += load({{team}}u * DIGITS + thread) >> 16u;
    #endfor
    let end = scan_digits(count, thread);
    workgroupBarrier();
    #for team in 0..TEAMS
    store({{team}}u * DIGITS + thread, end - count + before{{team}});
    #endfor
    workgroupBarrier();
    #for k in 0..ITEMS
    (*items)[{{k}}] = load((*items)[{{k}}] & 0xffffu) + ((*items)[{{k}}] >> 16u);
    #endfor
    workgroupBarrier();
    return end;
}

// Puts each value in `scratch` at its slot.
fn spread(values: ptr<function, Items>, slots: ptr<function, Items>) {
    #for k in 0..ITEMS
    store((*slots)[{{k}}], (*values)[{{k}}]);
    #endfor
    workgroupBarrier();
}
