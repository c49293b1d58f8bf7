"""The descriptions of cribbage and of the pegging game."""
