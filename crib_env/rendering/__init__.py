"""Draws a player's view of a game as text, as a picture or as HTML."""
