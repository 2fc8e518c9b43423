// Runs compiled kernels on the CPU, one dispatch for each request on standard input.
//
// A request is a series of 64-bit numbers and of blocks of bytes, each block after its length:
//   the library's path; 3 threadgroup counts; 3 threadgroup sizes;
//   a count and that many blocks of memory; a count and that many (slot, block, offset);
//   a count and that many lengths of threadgroup memory.
// The reply is the bytes of every block of memory, after the dispatch.
#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE
#include <dlfcn.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "invocation.h"

using namespace cpu;

constexpr unsigned MAX_THREADS = 1024;
constexpr unsigned MAX_BLOCKS = 64;
constexpr size_t STACK_BYTES = 512 << 10;
constexpr size_t BLOCK_ALIGNMENT = 16;
// Metal does not clear threadgroup memory, so each threadgroup starts with this in every byte.
constexpr int LEFTOVER_BYTE = 0xa5;
// An endless kernel must not outlive a test run that was killed.
constexpr unsigned WATCHDOG_SECONDS = 120;

static void fail(const char* reason) {
    fprintf(stderr, "%s\n", reason);
    exit(1);
}

// ---- Memory that ends at a page which may not be touched, so that an access past its end is a crash.

struct Block {
    char *mapping, *bytes;
    size_t mapped, length;

    void allocate(size_t wanted) {
        size_t page = sysconf(_SC_PAGESIZE);
        size_t padded = (wanted + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT;
        length = wanted;
        mapped = (padded + page - 1) / page * page + page;
        mapping = (char*)mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
        if (mapping == MAP_FAILED) fail("out of memory");
        mprotect(mapping + mapped - page, page, PROT_NONE);
        bytes = mapping + mapped - page - padded;
    }
    void release() { munmap(mapping, mapped); }
};

// ---- One fiber for each thread of a threadgroup

enum State { READY, AT_SIMD_CALL, AT_BARRIER, FINISHED };

struct Fiber : Invocation {
    jmp_buf resume;
    bool has_stack;
    State state;
    int line;
    char value[sizeof(Exchange::values[0])];
};

static Fiber fibers[MAX_THREADS];
static Invocation* running;
static jmp_buf scheduler;
static Exchange exchanged;
static void (*run_kernel)(Invocation* const*);

// _setjmp and _longjmp switch stacks without swapcontext's system call.
static void suspend(State state) {
    Fiber* fiber = static_cast<Fiber*>(running);
    fiber->state = state;
    if (!_setjmp(fiber->resume)) _longjmp(scheduler, 1);
}

static void fiber_main() {
    for (;;) {
        run_kernel(&running);
        suspend(FINISHED);
    }
}

static void start_on_new_stack() {
    static ucontext_t context;
    Block stack;
    stack.allocate(STACK_BYTES);
    getcontext(&context);
    context.uc_stack.ss_sp = stack.bytes;
    context.uc_stack.ss_size = stack.length;
    makecontext(&context, fiber_main, 0);
    setcontext(&context);
}

static void resume(Fiber* fiber) {
    running = fiber;
    if (_setjmp(scheduler)) return;
    if (fiber->has_stack) _longjmp(fiber->resume, 1);
    fiber->has_stack = true;
    start_on_new_stack();
}

static void barrier() { suspend(AT_BARRIER); }

static const Exchange& exchange(int line, const void* value, unsigned size) {
    Fiber* fiber = static_cast<Fiber*>(running);
    fiber->line = line;
    memcpy(fiber->value, value, size);
    suspend(AT_SIMD_CALL);
    return exchanged;
}

// Runs until every lane has finished or is at a barrier. Where lanes have diverged, those at the earliest
// line go first, which lets them catch up with the rest as they would on a GPU.
static void run_simdgroup(Fiber* lanes, unsigned count) {
    for (;;) {
        int earliest = INT32_MAX;
        for (unsigned i = 0; i < count; i++) {
            if (lanes[i].state == READY) resume(&lanes[i]);
            if (lanes[i].state == AT_SIMD_CALL && lanes[i].line < earliest) earliest = lanes[i].line;
        }
        if (earliest == INT32_MAX) return;
        exchanged.active = 0;
        for (unsigned i = 0; i < count; i++) {
            if (lanes[i].state != AT_SIMD_CALL || lanes[i].line != earliest) continue;
            memcpy(exchanged.values[i], lanes[i].value, sizeof(lanes[i].value));
            exchanged.active |= 1u << i;
            lanes[i].state = READY;
        }
    }
}

static void run_threadgroup(unsigned threads) {
    for (bool waiting = true; waiting;) {
        for (unsigned first = 0; first < threads; first += SIMD_WIDTH)
            run_simdgroup(fibers + first, threads - first < SIMD_WIDTH ? threads - first : SIMD_WIDTH);
        waiting = false;
        for (unsigned i = 0; i < threads; i++) {
            if (fibers[i].state != AT_BARRIER) continue;
            fibers[i].state = READY;
            waiting = true;
        }
    }
}

// ---- A dispatch

static void unflatten(uint64_t index, const unsigned* extent, unsigned* position) {
    for (int axis = 0; axis < 3; index /= extent[axis++]) position[axis] = index % extent[axis];
}

static void dispatch(const Invocation& common, Block* shared, unsigned shared_count) {
    const unsigned *groups = common.threadgroups_per_grid, *size = common.threads_per_threadgroup;
    unsigned threads = size[0] * size[1] * size[2];
    if (threads > MAX_THREADS) fail("too many threads in a threadgroup");
    for (unsigned i = 0; i < threads; i++) {
        Invocation& invocation = fibers[i];
        invocation = common;
        unflatten(i, size, invocation.thread_position_in_threadgroup);
        invocation.thread_index_in_threadgroup = i;
        invocation.thread_index_in_simdgroup = i % SIMD_WIDTH;
        invocation.simdgroup_index_in_threadgroup = i / SIMD_WIDTH;
        invocation.threads_per_simdgroup = SIMD_WIDTH;
        invocation.simdgroups_per_threadgroup = (threads + SIMD_WIDTH - 1) / SIMD_WIDTH;
    }
    for (uint64_t index = 0; index < uint64_t(groups[0]) * groups[1] * groups[2]; index++) {
        unsigned group[3];
        unflatten(index, groups, group);
        for (unsigned i = 0; i < shared_count; i++) memset(shared[i].bytes, LEFTOVER_BYTE, shared[i].length);
        for (Fiber* fiber = fibers; fiber < fibers + threads; fiber++) {
            fiber->state = READY;
            for (int axis = 0; axis < 3; axis++) {
                fiber->threadgroup_position_in_grid[axis] = group[axis];
                fiber->thread_position_in_grid[axis] =
                    group[axis] * size[axis] + fiber->thread_position_in_threadgroup[axis];
            }
        }
        run_threadgroup(threads);
    }
}

// ---- Requests

static uint64_t read_number() {
    uint64_t number;
    if (fread(&number, sizeof number, 1, stdin) != 1) exit(0);
    return number;
}

static Block read_block() {
    Block block;
    block.allocate(read_number());
    if (fread(block.bytes, 1, block.length, stdin) != block.length) fail("the request is cut short");
    return block;
}

static void load_kernel() {
    Block path = read_block();  // It includes its final zero.
    void* library = dlopen(path.bytes, RTLD_NOW | RTLD_LOCAL);
    if (!library) fail(dlerror());
    run_kernel = (decltype(run_kernel))dlsym(library, "cpu_run_kernel");
    path.release();
}

static void serve_request() {
    Block memory[MAX_BLOCKS], shared[MAX_BLOCKS];
    char *buffers[BUFFER_SLOTS] = {}, *threadgroup_memory[MAX_BLOCKS] = {};
    Invocation common = {};
    common.buffers = buffers;
    common.threadgroup_memory = threadgroup_memory;
    common.barrier = barrier;
    common.exchange = exchange;

    load_kernel();
    for (unsigned& count : common.threadgroups_per_grid) count = read_number();
    for (unsigned& count : common.threads_per_threadgroup) count = read_number();
    unsigned memory_count = read_number();
    for (unsigned i = 0; i < memory_count; i++) memory[i] = read_block();
    for (unsigned left = read_number(); left; left--) {
        uint64_t slot = read_number(), block = read_number(), offset = read_number();
        buffers[slot] = memory[block].bytes + offset;
    }
    unsigned shared_count = read_number();
    for (unsigned i = 0; i < shared_count; i++) {
        shared[i].allocate(read_number());
        threadgroup_memory[i] = shared[i].bytes;
    }

    alarm(WATCHDOG_SECONDS);
    dispatch(common, shared, shared_count);
    alarm(0);

    for (unsigned i = 0; i < memory_count; i++) {
        fwrite(memory[i].bytes, 1, memory[i].length, stdout);
        memory[i].release();
    }
    for (unsigned i = 0; i < shared_count; i++) shared[i].release();
    fputc('.', stdout);  // A dispatch with no memory must still be answered.
    fflush(stdout);
}

int main() {
    for (;;) serve_request();
}
