"""Thin adapters from `Episodes` to Gymnasium and PettingZoo."""
