"""Move advice: `positions` parses a position that a person typed, and `study` values each move."""
