"""The compiled rules and baselines: numbers in, numbers out.

One game is one record of a structured array. Every game's module offers the same operations on
a record (`init`, `step`, `legal`, `observe`, `earned`, `baseline`), and `batch` loops over them.
Nothing here checks its input: callers validate first.
"""
