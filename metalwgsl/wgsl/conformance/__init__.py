"""The rules of WGSL that browsers enforce and wgpu does not. Breaking one is a lapse, and a warning."""
