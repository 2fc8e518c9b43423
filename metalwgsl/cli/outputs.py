"""From `--out` flags to files. All that can be wrong with a flag is found before the kernel runs."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from metalwgsl.cli.console import format_bytes
from metalwgsl.cli.failures import InputError
from metalwgsl.cli.formats import arrays
from metalwgsl.cli.formats.json_text import jsonable
from metalwgsl.cli.formats.names import SUFFIXES, FileName
from metalwgsl.cli.formats.pictures.bindings import image_bytes, pixel_leaf
from metalwgsl.cli.formats.pictures.writing import ANIMATION_KINDS, PICTURE_KINDS, check_sides, colormap_of
from metalwgsl.cli.formats.tables.writing import SEPARATORS, table_bytes
from metalwgsl.cli.job import Job
from metalwgsl.cli.lookup import find_field
from metalwgsl.cli.options import PictureFlags
from metalwgsl.disk_cache import write_atomically
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field
from metalwgsl.host.packing import Shape

KINDS_WITH_NAMES = ("npz", "json")  # One such file can take several outputs.
DEFAULT_STREAM_KIND = "csv"
# With no --every, an animation skips steps to stay within this many frames.
USUAL_FRAMES = 250
# Frames are kept in memory until the run has ended well.
MAX_ANIMATION_BYTES = 1 << 30

States = Mapping[str, Sequence[HostArray]]  # by the name of a part: its value at each frame, or just the last


@dataclass(frozen=True)
class Output:
    part: Field
    file: FileName | None = None  # None: it is printed
    shape: Shape | None = None  # how its elements lie in the file
    label: str = ""  # its name in the file

    @property
    def is_animation(self) -> bool:
        return self.file is not None and self.file.kind in ANIMATION_KINDS

    def as_json(self, value: HostArray) -> object:
        """A buffer is a flat list. A texture keeps its axes, since they give its size when it is read."""
        return jsonable(_shaped(value, self.shape if self.part.binding.dimension else None))


def wants_standard_output(flags: Sequence[str]) -> bool:
    return any(_file_name(flag.partition("=")[2]).path is None for flag in flags)


def plan_outputs(flags: Sequence[str], job: Job, style: PictureFlags) -> list[Output]:
    info = job.info
    flags = flags or [name for name in job.values if info.bindings[name].writable]
    planned = [_plan(flag, job, style) for flag in dict.fromkeys(flags)]
    for file, sharing in _by_file(planned).items():
        if len(sharing) > 1 and file.kind not in KINDS_WITH_NAMES:
            names = " and ".join(f"`{output.part.name}`" for output in sharing)
            place = file.path or "standard output"
            raise InputError(f"{names} would both go to {place}. Name two files, or one .npz or .json file.")
    if style.scales:
        colormap_of(style)
        if not any(
            each.file and each.file.kind in PICTURE_KINDS and not each.part.leaves[0].inner
            for each in planned
        ):
            raise InputError(
                "--colormap and --range need a picture of one number for each pixel, as in "
                "--out NAME=FILE.png. A vector is saved as its channels."
            )
    return planned


def steps_per_frame(outputs: Sequence[Output], job: Job, steps: int, style: PictureFlags) -> int:
    frame_bytes = sum(job.values[each.part.binding.name].nbytes for each in outputs if each.is_animation)
    if not frame_bytes:
        if style.every is not None:
            raise InputError("--every needs an animation, as in --out NAME=FILE.gif.")
        return steps
    most = max(1, MAX_ANIMATION_BYTES // frame_bytes)
    every = style.every or math.ceil(steps / min(most, USUAL_FRAMES))
    if math.ceil(steps / every) > most:
        raise InputError(
            f"The frames would take over {format_bytes(MAX_ANIMATION_BYTES)}. "
            f"Give --every {math.ceil(steps / most)} or more."
        )
    if style.every is None and every > 1:
        job.notes.append(f"Took a frame every {every:,} steps, as there is no --every.")
    return every


def write_outputs(
    outputs: Sequence[Output], states: States, style: PictureFlags, stdout: BinaryIO | None, notes: list[str]
) -> None:
    """No file is touched until all have been encoded."""
    encoded = {file: _encode(sharing, states, style, notes) for file, sharing in _by_file(outputs).items()}
    for file, data in encoded.items():
        if file.path is not None:
            write_atomically(file.path, data)
        elif stdout is not None:
            rest = memoryview(data)
            while rest:  # Under `python -u`, one write may take only a part.
                rest = rest[stdout.write(rest) :]
            stdout.flush()


def _file_name(text: str) -> FileName:
    name = FileName.parse(text)
    if name.path == Path("/dev/stdout"):
        name = FileName(None, name.kind, name.key)
    is_stream = name.path is None or (name.path.exists() and not name.path.is_file())
    return FileName(name.path, name.kind or (DEFAULT_STREAM_KIND if is_stream else None), name.key)


def _plan(flag: str, job: Job, style: PictureFlags) -> Output:
    name, equals, text = flag.partition("=")
    if not equals and FileName.parse(flag).kind is not None and name.split(".")[0] not in job.values:
        raise InputError(f"--out {flag}: name the binding too, as in --out NAME={flag}.")
    part = find_field(job.info, name)
    if part.binding.name not in job.values:
        raise InputError(f"--out {flag}: `{job.info.entry_point}` does not use `{part.binding.name}`.")
    if not equals:
        return Output(part, shape=job.shapes.get(part.binding.name))
    file, origin = _file_name(text), f"--out {flag}"
    if file.path is not None:
        _check_writable(file.path, origin)
    if file.kind is None or file.key is not None:
        raise InputError(
            f"{origin}: end the file's name in {SUFFIXES}, .gif or .apng, "
            f"or put the kind first, as in npy:FILE."
        )
    label = part.name
    if file.kind != "json":
        part = part.sole_array or part
    if file.kind in SEPARATORS and not part.is_table:
        raise InputError(
            f"{origin}: `{part.name}` is {part.type}, which is no table. Save it as .json or .npy, or save "
            f"one field, as in --out {part.leaves[-1].name}={text}."
        )
    leaf, whole = part.leaves[0], job.values[part.binding.name]
    if file.kind in SEPARATORS and part.binding.dimension and (part.binding.dimension != "2d" or leaf.inner):
        raise InputError(f"{origin}: a table holds only a 2-D texture of one channel. Use .npy or .json.")
    rows = None if part.rows is None or not part.is_table else len(leaf.within(whole))
    shape = job.shapes.get(part.binding.name)
    shape = shape if shape is not None and math.prod(shape) == rows else None
    if file.kind in PICTURE_KINDS:
        pixel_leaf(part, origin, style)
        shape = _picture_shape(job, shape, len(leaf.within(whole)), origin)
        check_sides(shape, file.kind, part.name)
    return Output(part, file, shape, label)


def _check_writable(path: Path, origin: str) -> None:
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise InputError(f"{origin}: this is a folder. Name a file.")
    if path.exists() and not path.is_file():
        return
    if not target.parent.is_dir():
        raise InputError(f"{origin}: there is no folder {path.parent}. Create it first.")
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise InputError(f"{origin}: there is no permission to write it.")


def _picture_shape(job: Job, own: Shape | None, pixels: int, origin: str) -> Shape:
    width, height, _ = job.threads
    for shape in (own, (height, width) if height > 1 else None, *job.shapes.values()):
        if shape is not None and len(shape) == 2 and math.prod(shape) == pixels > 0:
            return shape
    raise InputError(
        f"{origin}: the width and height of its {pixels:,} pixels are not known. "
        "Add --threads WIDTH,HEIGHT with one thread for each pixel."
    )


def _by_file(outputs: Sequence[Output]) -> dict[FileName, list[Output]]:
    files: dict[str | None, FileName] = {}
    groups: dict[FileName, list[Output]] = {}
    for output in outputs:
        if output.file is not None:
            real = None if output.file.path is None else os.path.realpath(output.file.path)
            groups.setdefault(files.setdefault(real, output.file), []).append(output)
    return groups


def _encode(sharing: list[Output], states: States, style: PictureFlags, notes: list[str]) -> bytes:
    part, file, shape = sharing[0].part, sharing[0].file, sharing[0].shape
    assert file is not None
    if file.kind in PICTURE_KINDS:
        frames = states[part.name] if file.kind in ANIMATION_KINDS else states[part.name][-1:]
        return image_bytes(frames, part, shape or (), file.kind, style, notes)
    values = {name: frames[-1] for name, frames in states.items()}
    value = values[part.name]
    match file.kind:
        case "npy":
            return arrays.npy_bytes(_shaped(value, shape))
        case "npz":
            return arrays.npz_bytes(
                {each.label: _shaped(values[each.part.name], each.shape) for each in sharing}
            )
        case "json":
            named = {each.part.name: each.as_json(values[each.part.name]) for each in sharing}
            return f"{json.dumps(named if len(named) > 1 else named[part.name])}\n".encode()
        case "bin":
            return arrays.raw_bytes(value, part)
    return table_bytes(value, part, shape, file.kind or DEFAULT_STREAM_KIND)


def _shaped(value: HostArray, shape: Shape | None) -> HostArray:
    return value if shape is None or not value.ndim else value.reshape(shape + value.shape[1:])
