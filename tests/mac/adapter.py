"""lavapipe, posing to wgpu-py's callers as the adapter that wgpu 29 gives on an Apple M1.

The figures are those of wgpu-hal's `metal/adapter.rs`. The device is opened with them, so wgpu enforces them.
Where lavapipe allows less than a Mac, as for the size of a binding, its own limit stands.
"""

import functools

LACKED = ("shader-f64", "shader-int64-atomic", "pipeline-statistics")
SLOTS = 31
MOST = {
    "max-storage-buffers-per-shader-stage": SLOTS,
    "max-uniform-buffers-per-shader-stage": SLOTS,
    "max-samplers-per-shader-stage": 16,
    "max-compute-workgroup-storage-size": 32 << 10,
    "max-compute-invocations-per-workgroup": 1024,
    "max-bind-groups": 8,
}
ALIGNMENTS = {"min-storage-buffer-offset-alignment": 256, "min-uniform-buffer-offset-alignment": 256}


class MacAdapter:
    """With `subgroups=False` it is the paravirtual GPU of a hosted runner."""

    def __init__(self, lavapipe, subgroups=True):
        self._lavapipe = lavapipe
        lacked = LACKED if subgroups else (*LACKED, "subgroup")
        self.features = {name for name in lavapipe.features if not name.startswith(lacked)}
        self.limits = {name: min(value, MOST.get(name, value)) for name, value in lavapipe.limits.items()}
        self.limits |= ALIGNMENTS
        self.info = dict(lavapipe.info) | {
            "device": "Apple M1" if subgroups else "Apple Paravirtual device",
            # It still compiles the kernels, and has its own faults to avoid.
            "description": f"{lavapipe.info['device']}, {lavapipe.info['description']}",
            "backend_type": "Metal",
            "adapter_type": "IntegratedGPU",
            "vendor_id": 0,
        }

    def request_device_sync(self, *, required_features=(), **options):
        assert set(required_features) <= self.features
        device = self._lavapipe.request_device_sync(
            required_features=required_features, required_limits=self.limits
        )
        _share_buffer_slots(device)
        _refuse_large_built_in_workgroups()
        return device


def _share_buffer_slots(device):
    """Metal has one table for buffers of every kind, and wgpu loses the device if a layout overfills it."""
    make_group, make_layout = device.create_bind_group_layout, device.create_pipeline_layout

    def create_bind_group_layout(*, entries):
        layout = make_group(entries=entries)
        layout.buffer_kinds = [entry["buffer"]["type"] for entry in entries if entry.get("buffer")]
        return layout

    def create_pipeline_layout(*, bind_group_layouts, immediate_size=0):
        kinds = [kind for layout in bind_group_layouts for kind in layout.buffer_kinds]
        needs_sizes = any(kind != "uniform" for kind in kinds)
        if len(kinds) + bool(immediate_size) + needs_sizes > SLOTS:
            destroy(device)
        return make_layout(bind_group_layouts=bind_group_layouts, immediate_size=immediate_size)

    device.create_bind_group_layout = create_bind_group_layout
    device.create_pipeline_layout = create_pipeline_layout


@functools.cache
def _refuse_large_built_in_workgroups():
    """Metal may skip them. A user's kernel then gets an error, but a built-in one must simply work."""
    from metalwgsl.backends.wgpu.native import NativeDevice
    from metalwgsl.backends.wgpu.witness import NAME

    compile_trusted = NativeDevice.trusted_module

    def trusted_module(device, code):
        assert NAME not in code, "A built-in kernel has more than 256 invocations in a workgroup."
        return compile_trusted(device, code)

    NativeDevice.trusted_module = trusted_module


def destroy(device):
    from wgpu.backends.wgpu_native._ffi import lib

    lib.wgpuDeviceDestroy(device._internal)


def pose_everywhere(gpu_class, subgroups):
    """Make it the only adapter that this process can find."""
    enumerate_adapters = gpu_class.enumerate_adapters_sync

    def enumerate_macs(gpu):
        vulkan = [each for each in enumerate_adapters(gpu) if each.info["backend_type"] == "Vulkan"]
        return [MacAdapter(each, subgroups) for each in vulkan[:1]]

    gpu_class.enumerate_adapters_sync = enumerate_macs
    _spare_the_processor()


def open_mac(subgroups=True):
    """A new backend on it, beside the real adapters."""
    from metalwgsl.backends.wgpu import WgpuBackend, adapters

    real = next(each for each in adapters.list_adapters() if not each.capabilities.api.startswith("OpenGL"))
    public = MacAdapter(getattr(real.public, "_lavapipe", real.public), subgroups)
    _spare_the_processor()
    return WgpuBackend(adapters.Adapter.of(public))


shared_mac = functools.cache(open_mac)


def _spare_the_processor():
    """Spinning while a real GPU works would take the core that lavapipe works on."""
    from metalwgsl.runtime import waiting

    waiting.HARDWARE_SPIN_SECONDS = waiting.SOFTWARE_SPIN_SECONDS
