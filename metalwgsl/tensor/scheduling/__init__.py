"""The one way to plan and launch: a planner fills in a `Schedule`, and `run` compiles, caches and runs it."""
