"""The compiled rules and baselines: numbers in, numbers out.

One game's state is one item of a structured array. Each game's module offers the same operations
on it (`init`, `step`, `legal`, `choices`, `observe`, `restore`, `resample`, `returns`, `baseline`),
and `batch` loops over them. Nothing here checks its input: callers validate first.
"""
