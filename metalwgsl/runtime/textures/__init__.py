"""Textures and samplers as all backends see them: shapes, copies, and the checks against bindings."""
