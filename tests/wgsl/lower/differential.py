"""Compares drivers with the interpreter on random programs, in child processes, where an abort is a finding.

python -m tests.wgsl.lower.differential native,opengl 0 2000 --jobs 8
"""

import argparse
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import metalwgsl as mw
from tests.backends.interpreter.random_programs import INVOCATIONS, random_arguments, random_program
from tests.sources import ROOT
from tests.targets import open_target

WRITTEN = ("outputs", "pairs", "counters", "turns")


def results(seed, backend):
    arguments = random_arguments(seed)
    mw.Kernel(random_program(seed), backend=backend)(INVOCATIONS, **arguments)
    return {name: arguments[name] for name in WRITTEN}


def report_on(targets, seeds):
    """Prints `seed target`, and then on the same line what is wrong, if anything."""
    warnings.simplefilter("ignore", mw.GpuWarning)  # These loops are far too short for Mesa's cap.
    for seed in seeds:
        expected = results(seed, "interpreter")
        for target in targets:
            print(seed, target, end=" ", flush=True)
            try:
                found = results(seed, open_target(target))
                print(
                    *(
                        f"`{name}` differs"
                        for name in WRITTEN
                        if not np.array_equal(found[name], expected[name])
                    )
                )
            except mw.GpuError as error:
                print(" ".join(str(error).split()))


def faults(targets, seeds):
    """A line for each program that is refused, gives other bits than the interpreter, or ends the process."""
    found, seeds = [], list(seeds)
    while seeds:
        code = f"from {__spec__.name} import report_on; report_on({targets!r}, {seeds!r})"
        child = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
        *lines, unfinished = child.stdout.split("\n")
        found += [line for line in lines if len(line.split()) > 2]
        if child.returncode == 0:
            break
        assert unfinished, child.stderr
        found.append(f"{unfinished}ended with status {child.returncode}: {child.stderr[-300:]}")
        seeds = seeds[seeds.index(int(unfinished.split()[0])) + 1 :]
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", type=lambda text: text.split(","))
    parser.add_argument("first", type=int)
    parser.add_argument("end", type=int)
    parser.add_argument("--jobs", type=int, default=1)
    flags = parser.parse_args()
    shares = [range(flags.first + job, flags.end, flags.jobs) for job in range(flags.jobs)]
    with ThreadPoolExecutor(flags.jobs) as pool:
        lines = [
            line for part in pool.map(lambda seeds: faults(flags.targets, seeds), shares) for line in part
        ]
    print(*lines, f"{len(lines)} faults in {flags.end - flags.first} programs", sep="\n")
    sys.exit(bool(lines))
