"""The `crib` command: argument parsing and terminal output, nothing else."""
