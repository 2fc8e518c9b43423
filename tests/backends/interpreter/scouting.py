from metalwgsl.backends.interpreter import loops


def scout_at_once(monkeypatch):
    """Make the sanitizer treat the short loops of a small grid as it does the long ones of a large grid."""
    monkeypatch.setattr(loops, "STEPS_BEFORE_SCOUTING", 1)
    monkeypatch.setattr(loops, "MIN_WIDTH", 0)
