"""The `Rules` classes of cribbage and of the pegging game."""
