"""The public interface as data. Run against a release, this file prints what `interface.json` holds."""

import importlib
import inspect
import json

import click

MODULES = ["metalwgsl", "metalwgsl.testing", "metalwgsl.msl", "metalwgsl.dask"]
CONSTRUCTED = {"Block", "Capabilities", "DispatchSpec", "Kernel", "Limits", "Workgroups"}
MARKS = {
    inspect.Parameter.POSITIONAL_ONLY: "/",
    inspect.Parameter.POSITIONAL_OR_KEYWORD: "",
    inspect.Parameter.VAR_POSITIONAL: "*",
    inspect.Parameter.KEYWORD_ONLY: ":",
    inspect.Parameter.VAR_KEYWORD: "**",
}
KERNEL = """
override gain = 1f;
@group(0) @binding(0) var<storage, read_write> x: array<f32>;
@compute @workgroup_size(1) fn main() { x[0] *= gain; }
"""


def objects():
    """Every exported name, and a sample of each class that users get but cannot import."""
    found = {}
    for name in MODULES:
        module = importlib.import_module(name)
        found |= {f"{name}.{each}": getattr(module, each) for each in module.__all__}
    mw = importlib.import_module("metalwgsl")
    info = mw.reflect(KERNEL)
    samples = {
        "backend": mw.init("interpreter"),
        "binding": info.bindings["x"],
        "override": info.overrides["gain"],
    }
    return found | {name: type(sample) for name, sample in samples.items()}


def members(cls):
    names = {*dir(cls), *getattr(cls, "__dataclass_fields__", ())}
    inherited = {*dir(Exception), *dir(tuple), "__weakref__"} if issubclass(cls, Exception | tuple) else set()
    operators = {name for name in names - {*dir(object)} if inspect.isfunction(getattr(cls, name, None))}
    return sorted(
        name for name in names - inherited if name[0] != "_" or (name[1] == "_" and name in operators)
    )


def parameters(function, is_method=False):
    """In order, each marked as in MARKS, and with "=" if it is optional."""
    listed = list(inspect.signature(function).parameters.values())[is_method:]
    return " ".join(MARKS[each.kind] + each.name + "=" * (each.default is not each.empty) for each in listed)


def python_interface():
    interface = {}
    for name, value in objects().items():
        made_by_users = name.rpartition(".")[2] in CONSTRUCTED
        interface[name] = (
            parameters(value) if made_by_users or (callable(value) and not inspect.isclass(value)) else None
        )
        for member in members(value) if inspect.isclass(value) else ():
            method = getattr(value, member, None)
            plain = inspect.isroutine(method) and (member[0] != "_" or member == "__call__")
            interface[f"{name}.{member}"] = parameters(method, inspect.isfunction(method)) if plain else None
    for name, listed in interface.items():
        # These methods pass their options on to the function of the same name.
        if name.startswith("metalwgsl.Tensor.") and "**options" in (listed or ""):
            keywords = [each for each in interface[name.replace("Tensor.", "")].split() if each[0] == ":"]
            interface[name] = listed.replace("**options", " ".join(keywords))
    return interface


def command_line():
    """The flags of each command. One that takes a value ends in "="."""
    app = importlib.import_module("metalwgsl.cli.app")
    group = next(value for value in vars(app).values() if isinstance(value, click.Group))
    context = click.Context(group)
    commands = {"": group} | {name: group.get_command(context, name) for name in group.list_commands(context)}
    return {
        name: " ".join(
            flag + "=" * (not option.is_flag)
            for option in command.params
            if isinstance(option, click.Option)
            for flag in (*option.opts, *option.secondary_opts)
        )
        for name, command in commands.items()
    }


if __name__ == "__main__":
    print(json.dumps({"python": python_interface(), "commands": command_line()}, indent=1))
