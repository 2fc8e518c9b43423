"""Runs a captured graph on the sanitizing interpreter, on copies of all the memory that it uses."""

from __future__ import annotations

import numpy as np

from metalwgsl.backends.interpreter.backend import InterpreterBackend
from metalwgsl.backends.interpreter.findings import Finding
from metalwgsl.kernel.graph import Graph, steps_of
from metalwgsl.kernel.indirect import refusals_of
from metalwgsl.runtime.backend import device_of
from metalwgsl.runtime.commands import WRITTEN, Block, Callback, Launch, Read, Values, Write
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.driver import Range
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.pending import flush_pending
from metalwgsl.runtime.pipeline import Origin, Part, pipeline_for
from metalwgsl.runtime.textures.levels import Levels, Transfer
from metalwgsl.runtime.textures.shapes import TextureView
from metalwgsl.wgsl.layout import runtime_array


def sanitize_graph(graph: Graph, backend: InterpreterBackend) -> list[Finding]:
    """One replay. Memory that nothing has written stays unwritten in its copy, until a pass writes it."""
    flush_pending()
    steps, twin = steps_of(graph), _Twin(device_of(backend))
    for step in steps:
        for memory in step.memories:
            twin.block(memory.live_block(), memory.device)
    for _, command, values, _ in steps:
        match command:
            case Launch() if command.work:
                twin.launch(command, values)
            case Write(block) if block in twin.copies:
                twin.device.enqueue(command._replace(block=twin.copies[block].live_block()))
            case Callback(Transfer() as transfer):
                twin.transfer(transfer)
    return backend.take_findings()


class _Twin:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.copies: dict[Block, Memory] = {}

    def block(self, original: Block, home: Device) -> Block:
        if original not in self.copies:
            shape = getattr(original.handle, "shape", None)  # A texture's handle has one.
            self.copies[original] = copy = Memory(self.device, shape or original.capacity)
            if original.contents is WRITTEN and shape:
                view = Memory(home)
                view.block = original
                for level in range(shape.levels):
                    Levels(copy, shape, level, 1).write(Levels(view, shape, level, 1).read())
            elif original.contents is WRITTEN:
                data = np.empty(original.capacity, np.uint8)
                home.enqueue(Read(original, 0, data))
                copy.write(0, data)
        return self.copies[original].live_block()

    def launch(self, launch: Launch, values: Values) -> None:
        origin: Origin = launch.origin
        home, grid = origin.pipeline.device, origin.true_grid or launch.workgroups
        if launch.is_hidden:  # A grid that is too large is reported here as it would be there.
            self.copies[refusals_of(home).memory.live_block()] = refusals_of(self.device).memory
        pipeline = pipeline_for(self.device, origin.pipeline.program, origin.pipeline.trusted)
        parts = {name: self._part(origin, name) for name in origin.parts}
        grid = self.block(grid, home) if isinstance(grid, Block) else grid
        again = pipeline.bind(launch.name, parts, grid, filtering=origin.filtering)
        self.device.enqueue(again, values[: len(again.packers)])

    def transfer(self, transfer: Transfer) -> None:
        texture, buffer = (self.block(each, transfer.device) for each in (transfer.texture, transfer.buffer))
        copy = transfer.copy._replace(texture=texture.handle, buffer=buffer.handle)
        Transfer(self.device, copy, texture, buffer)()

    def _part(self, origin: Origin, name: str) -> Part:
        original, resource = origin.parts[name]
        if original is None or not isinstance(resource, Range | TextureView):
            return original, resource
        block = self.block(original, origin.pipeline.device)
        if isinstance(resource, Range) and name in origin.exact_lengths:
            # A driver binds whole words, and at least one element. The interpreter binds what there is.
            binding = origin.pipeline.info.bindings[name]
            head, _ = runtime_array(binding.type) or (0, None)
            resource = resource._replace(size=head + origin.exact_lengths[name] * (binding.stride or 0))
        return block, resource._replace(handle=block.handle)
