"""How soon the command line answers. `run` is timed beside a bare wgpu-py script. Any adapter will do.

Each figure is the median over fresh processes, which take turns: the time until the answer is printed, and
the CPU time of the whole process.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 9
ANSWER_SECONDS = 0.4
RUN_RATIO = 1.15
EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
RESULT = "[2.0, 3.0, 4.0, 5.0]"

BARE_SCRIPT = """
import sys
import numpy as np
import wgpu

device = wgpu.gpu.request_adapter_sync(power_preference="high-performance").request_device_sync()
module = device.create_shader_module(code=open(sys.argv[1]).read())
pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module, "entry_point": "add_one"})
usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
x = device.create_buffer_with_data(data=np.float32([1, 2, 3, 4]), usage=usage)
y = device.create_buffer(size=x.size, usage=usage)
entries = [{"binding": index, "resource": {"buffer": buffer}} for index, buffer in enumerate((x, y))]
group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
encoder = device.create_command_encoder()
compute = encoder.begin_compute_pass()
compute.set_pipeline(pipeline)
compute.set_bind_group(0, group)
compute.dispatch_workgroups(1)
compute.end()
device.queue.submit([encoder.finish()])
print(np.frombuffer(device.queue.read_buffer(y), np.float32).tolist())
print(device.adapter.info["device"])
"""

# Python's arguments, and the text that shows that the answer has come
PROGRAMS = {
    "--help": (["-m", "metalwgsl", "--help"], "metalwgsl run --help"),
    "inspect": (["-m", "metalwgsl", "inspect", EXAMPLES / "nbody.wgsl"], "softening"),
    "run": (["-m", "metalwgsl", "run", EXAMPLES / "add_one.wgsl", "--backend", "wgpu"], RESULT),
    "bare wgpu-py": (["-c", BARE_SCRIPT, EXAMPLES / "add_one.wgsl"], RESULT),
}


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_process(arguments, answer, environment):
    """The seconds until `answer` is printed, the CPU seconds, and the lines that follow it."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    cpu_start, start = children_seconds(), time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], env=environment, text=True, **pipes) as process:
        answered = any(answer in line for line in process.stdout)
        seconds = time.perf_counter() - start
        rest = process.stdout.read()
    assert answered, f"{arguments} did not print {answer}"
    assert process.returncode == 0, rest
    return seconds, children_seconds() - cpu_start, rest


def loads_wgpu(arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    return "| wgpu" in " ".join(subprocess.run(command, capture_output=True, text=True).stderr.split())


def main():
    with tempfile.TemporaryDirectory() as bytecode:
        # An installed package has its bytecode ready, so both sides get theirs from a first, untimed round.
        environment = {**os.environ, "PYTHONPYCACHEPREFIX": bytecode, "PYTHONUNBUFFERED": "1"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        first, *rounds = (
            {name: time_process(*program, environment) for name, program in PROGRAMS.items()}
            for _ in range(1 + ROUNDS)
        )
    adapter = first["bare wgpu-py"][2].strip()
    assert adapter in first["run"][2], "The two sides ran on different adapters."
    print(adapter)
    wall, cpu = (
        {name: statistics.median(each[name][clock] for each in rounds) for name in PROGRAMS}
        for clock in (0, 1)
    )
    for name, (arguments, _) in PROGRAMS.items():
        row = f"{name:<14} {wall[name]:5.2f} s   CPU {cpu[name]:5.2f} s"
        if name in ("--help", "inspect"):
            assert not loads_wgpu(arguments), f"{name} loads wgpu"
            row += f"   without wgpu (target {ANSWER_SECONDS} s)"
        print(row)
    ratios = [clock["run"] / clock["bare wgpu-py"] for clock in (wall, cpu)]
    print(f"run / bare     {ratios[0]:5.2f}     CPU {ratios[1]:5.2f}     (target {RUN_RATIO} or less)")


if __name__ == "__main__":
    main()
