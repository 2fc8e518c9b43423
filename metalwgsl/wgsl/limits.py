"""Bounds on a program's size. Most keep our own tree walks, and naga's, within a 512 KB stack."""

MAX_SOURCE_CHARACTERS = 2_000_000  # of one file, and of all the text after preprocessing
MAX_INCLUDE_DEPTH = 32
MAX_SEARCHED_FILES = 100_000  # under one of `include_dirs`, for a `#define_import_path`
MAX_MACRO_DEPTH = 64  # macros that expand to macros; also nested `#if` and `#for`
MAX_EXPANSIONS = 100_000  # uses of macros and passes of `#for`, in all

MAX_BRACKET_DEPTH = 64  # of (), [], <> and prefix operators in one expression
MAX_BLOCK_DEPTH = 60
MAX_ELSE_IF_CLAUSES = 128
MAX_TREE_DEPTH = 200  # nodes from a declaration down to a leaf; each operator of a chain is one
MAX_DEPENDENCY_DEPTH = 128  # declarations that each refer to the next, calls included

# Of an invocation's function and private arrays and structs. WGSL promises 8 KiB of each, NVIDIA's cards have
# 512 KiB, and the time that Mesa takes to compile an array grows with the square of its length.
MAX_INVOCATION_BYTES = 256 * 1024
