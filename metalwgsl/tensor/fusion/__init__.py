"""Pending operations, and their fusion into as few launches as pay. docs/fusion.md has the rules.

An operation joins its device's `queue` as a `Signature` and some memories. When something needs them,
`routines` finds the launches for that sequence. For a sequence of a new structure, `dataflow` finds what each
operation reads, `folding` and `grouping` decide which share a kernel, and `groups` describes each kernel to
its family's planner. Those four see no length, offset or number, so their work is done once for all of them.
"""
