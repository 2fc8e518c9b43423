"""The subprocess in which compiled kernels run, so that a wrong one cannot take the tests down with it."""

import atexit
import contextlib
import functools
import struct
import subprocess
import sys
import threading

from tests.msl.cpu.compiler import HERE, build_folder, clang


class KernelCrashError(Exception):
    """The kernel touched memory that is not its own, or its process was stopped."""


@functools.cache
def runner_program():
    program = build_folder() / "runner"
    libraries = [] if sys.platform == "darwin" else ["-Wl,--no-as-needed", "-lm", "-ldl"]
    # A fortified longjmp refuses to change stacks.
    flags = ["-std=c++17", "-O1", "-w", "-U_FORTIFY_SOURCE"]
    clang(*flags, HERE / "runner.cpp", *libraries, "-o", program)
    return program


def numbers(*values):
    return struct.pack(f"={len(values)}Q", *values)


def block(data):
    return numbers(len(data)) + bytes(data)


class Runner:
    """One runner process, started when it is first needed and again after a crash."""

    def __init__(self):
        self._process = None
        self._lock = threading.Lock()
        self._closed = False
        atexit.register(self.close)

    def close(self):
        """End the kernel that is running, and any that is about to."""
        self._closed = True
        if self._process is not None:
            self._process.kill()

    def dispatch(self, kernel, workgroups, workgroup_size, buffers, threadgroup_lengths):
        """Run `kernel`. `buffers` maps each slot to a bytearray, which is updated, and an offset into it."""
        memory = list({id(data): data for data, _ in buffers.values()}.values())
        position = {id(data): index for index, data in enumerate(memory)}
        request = [
            block(bytes(kernel.library) + b"\0"),
            numbers(*workgroups, *workgroup_size, len(memory)),
            *map(block, memory),
            numbers(len(buffers)),
            *(numbers(slot, position[id(data)], offset) for slot, (data, offset) in buffers.items()),
            numbers(len(threadgroup_lengths), *threadgroup_lengths),
        ]
        reply = memoryview(self._exchange(b"".join(request), sum(map(len, memory)) + 1))
        for data in memory:
            data[:], reply = reply[: len(data)], reply[len(data) :]

    def _exchange(self, request, reply_length):
        with self._lock:
            if self._process is None:
                pipe = subprocess.PIPE
                self._process = subprocess.Popen([runner_program()], stdin=pipe, stdout=pipe, stderr=pipe)
            process = self._process
            if self._closed:
                process.kill()
            with contextlib.suppress(BrokenPipeError):
                process.stdin.write(request)
                process.stdin.flush()
            reply = process.stdout.read(reply_length)
            if len(reply) == reply_length:
                return reply
            self._process = None
            process.wait()
            said = process.stderr.read()
            raise KernelCrashError(f"the runner ended with status {process.returncode} {said.decode()}")
