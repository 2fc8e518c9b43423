"""The `GpuBackend` protocol, the checks that all backends share, and the backends themselves."""
