"""The `GpuBackend` protocol, choosing a backend, and each one's driver."""
