"""Signals beyond the environments' own rewards: the chance of winning, and a teacher's moves."""
