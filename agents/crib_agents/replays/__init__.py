"""Telling a game: as scenes with their words, and as a page that replays them."""
