"""What `metalwgsl test` does: from its flags to a run of the harness, and a verdict."""

from __future__ import annotations

import re
import runpy
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hypothesis.configuration import set_hypothesis_home_dir

from metalwgsl.backends.selection import init
from metalwgsl.cli.console import complain, counted, format_seconds, say
from metalwgsl.cli.failures import KERNEL_FAULT, AbruptExit, InputError
from metalwgsl.cli.kernel_file import KernelFile
from metalwgsl.cli.options import DeviceFlags, SourceFlags
from metalwgsl.disk_cache import cache_folder
from metalwgsl.errors import DispatchError, GpuError
from metalwgsl.kernel.kernel import Kernel
from metalwgsl.runtime.backend import device_of
from metalwgsl.testing.harness import DEFAULT_TIMEOUT
from metalwgsl.testing.inputs.distributions import Distribution, numbers
from metalwgsl.testing.inputs.fields import Parts
from metalwgsl.testing.inputs.formulas import Formula
from metalwgsl.testing.reporting.mismatch import KernelMismatch, left_device_stuck
from metalwgsl.testing.reporting.report import Spelling
from metalwgsl.testing.trial import Trial, WorkgroupsFormula
from metalwgsl.tuning.progress import progress_line

FLAGS = Spelling(
    seed="--seed {}",
    value="--in {}={}",
    length="--in {}=n",
    shape="--shape '{}=ceil(n/{})'",
    grid="--threads X[,Y[,Z]] or --workgroups X[,Y[,Z]]",
    allow_unwritten="--allow-unwritten {}",
    no_repeat="--no-repeat",
    no_sanitizer="--no-sanitize",
    timeout="--timeout",
    reference="--reference FILE.py:FUNCTION",
    size="--size {0}=1..{1}",
    subgroups="--subgroup-sizes {}",
    ignore="--ignore {}",
    special_floats="--special-floats",
    extreme_floats="--extreme-floats",
)
# A log has no line to rewrite, so it gets a new one this often.
LOG_SECONDS = 5.0

_SIZE_RANGE = re.compile(r"(\d+)\.\.(\d+)(?::([1-9]\d*))?")


@dataclass(frozen=True)
class KernelTest:
    source: SourceFlags
    device: DeviceFlags
    reference: str | None
    shapes: tuple[str, ...]
    values: tuple[str, ...]
    sizes: tuple[str, ...]
    threads: str | None
    workgroups: str | None
    exact: bool
    special_floats: bool
    extreme_floats: bool
    rtol: float | None
    atol: float | None
    allow_unwritten: tuple[str, ...]
    no_repeat: bool
    no_sanitize: bool
    ignore: tuple[str, ...]
    subgroup_sizes: str | None
    debug: bool
    examples: int | None
    seed: int | None
    against: tuple[str, ...]
    timeout: float | None

    def run(self) -> None:
        set_hypothesis_home_dir(cache_folder() / "hypothesis")  # or it leaves a folder wherever this runs
        kernel = KernelFile(self.source).kernel(self.debug)
        start = time.monotonic()
        try:
            with self._mistakes_in_the_test():
                trial = self._trial(kernel)
                adapters = "; ".join(device_of(gpu).label for gpu in trial.backends)
                say(f"Testing `{kernel.info.entry_point}` on {adapters}")
                with _progress() as progress:
                    passed = trial.run(progress)
        except KernelMismatch as mismatch:
            complain(str(mismatch))
            raise (AbruptExit if left_device_stuck(mismatch) else SystemExit)(KERNEL_FAULT) from None
        seconds = format_seconds(time.monotonic() - start)
        say(
            f"Passed {counted(passed.examples, 'example')} in {seconds}, with --seed {trial.seed}.", bold=True
        )
        say(str(passed))

    def _trial(self, kernel: Kernel) -> Trial:
        if self.threads is not None and self.workgroups is not None:
            raise InputError("Give --threads or --workgroups, not both.")
        others = (
            init(name, adapter or None) for name, _, adapter in (a.partition(":") for a in self.against)
        )
        return Trial(
            kernel,
            None if self.reference is None else _load_function(self.reference),
            inputs=self._inputs(Parts(kernel.info)),
            sizes={name: _size_values(name, text) for name, text in _pairs("--size", self.sizes).items()},
            grid=self.threads if self.workgroups is None else WorkgroupsFormula(self.workgroups),
            distribution=Distribution(self.exact, self.special_floats, self.extreme_floats),
            rtol=self.rtol,
            atol=self.atol,
            backends=[self.device.open(), *others],
            sanitize=not self.no_sanitize,
            ignore=self.ignore,
            subgroup_sizes=self.subgroup_sizes
            and [int(n) if n.isdecimal() else n for n in re.split(r"\s*,\s*", self.subgroup_sizes)],
            repeatable=not self.no_repeat,
            allow_unwritten=self.allow_unwritten,
            max_examples=self.examples,
            seed=self.seed,
            timeout=self.timeout or DEFAULT_TIMEOUT,
            spelling=FLAGS,
        )

    def _inputs(self, parts: Parts) -> dict[str, Any]:
        shapes = _pairs("--shape", self.shapes)
        inputs: dict[str, Any] = {name: numbers(shape) for name, shape in shapes.items()}
        for name, text in _pairs("--in", self.values).items():
            low, dots, high = text.partition("..")
            if dots:
                inputs[name] = numbers(shapes.get(name), low=low or None, high=high or None)
            elif not parts.find(name).is_runtime_array:
                inputs[name] = text
            elif (formula := Formula(text)).sizes or formula.measured:
                raise InputError(
                    f"--in {name}={text}: an array takes numbers, or a range such as 0..1. "
                    "Give its length with --shape."
                )
            elif len(constants := formula.values({}, len)) == 1:
                inputs[name] = numbers(shapes.get(name), low=constants[0], high=constants[0])
            elif name in shapes:
                raise InputError(f"--in {name}={text} has a length of its own. Leave out its --shape.")
            else:
                inputs[name] = constants
        return inputs

    @contextmanager
    def _mistakes_in_the_test(self) -> Iterator[None]:
        """A kernel's faults come as a KernelMismatch or fail to compile. The rest are in flags and files."""
        try:
            yield
        except DispatchError as error:
            raise InputError(str(error)) from None
        except GpuError:
            raise
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            file = self.reference and self.reference.rpartition(":")[0]
            own = [frame for frame in frames if frame.filename == file]
            if not own and not isinstance(error, SyntaxError):
                if isinstance(error, ValueError):
                    raise InputError(str(error)) from None
                raise
            lines = [*traceback.format_list(own), *traceback.format_exception_only(error)]
            raise InputError(f"The reference failed:\n{''.join(lines).rstrip()}") from None


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    last = time.monotonic()

    def log(status: str) -> None:
        nonlocal last
        if time.monotonic() - last >= LOG_SECONDS:
            last = time.monotonic()
            print(status, file=sys.stderr, flush=True)

    with progress_line("") as line:
        yield line if sys.stderr.isatty() else log


def _pairs(flag: str, texts: tuple[str, ...]) -> dict[str, str]:
    pairs = {}
    for text in texts:
        name, _, value = text.partition("=")
        if not name.strip() or not value.strip():
            raise InputError(f"{flag} {text}: write {flag} NAME=VALUE.")
        pairs[name.strip()] = value.strip()
    return pairs


def _size_values(name: str, text: str) -> range | list[int]:
    if (match := _SIZE_RANGE.fullmatch(text)) and int(match[1]) <= int(match[2]):
        return range(int(match[1]), int(match[2]) + 1, int(match[3] or 1))
    if all(item.strip().isdecimal() for item in text.split(",")):
        return [int(item) for item in text.split(",")]
    raise InputError(
        f"--size {name}={text}: write a range such as 1..5000 or 4..512:4, or a list such as 16,32."
    )


def _load_function(flag: str) -> Callable[..., Any]:
    file, _, name = flag.rpartition(":")
    if not file or not name.isidentifier():
        raise InputError(f"--reference {flag}: write --reference FILE.py:FUNCTION.")
    if not Path(file).is_file():
        raise InputError(f"--reference {flag}: there is no file {file}.")
    sys.path.insert(0, str(Path(file).resolve().parent))  # It can import its neighbours, as a script can.
    names = runpy.run_path(file, run_name="reference")
    if not callable(names.get(name)):
        own = [each for each, value in names.items() if getattr(value, "__module__", None) == "reference"]
        raise InputError(f"{file} has no function `{name}`. Its functions are: {', '.join(own) or 'none'}.")
    function: Callable[..., Any] = names[name]
    return function
