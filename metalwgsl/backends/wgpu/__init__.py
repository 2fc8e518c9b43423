"""The backend on wgpu-py: Metal on macOS, and Vulkan, DX12 or OpenGL elsewhere."""

from metalwgsl.backends.wgpu.backend import WgpuBackend

__all__ = ["WgpuBackend"]
