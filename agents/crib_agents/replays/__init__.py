"""Turns a game into narrated scenes, and into a page that replays them."""
