"""Draws the card table in HTML and SVG, for the browser, saved replays and notebooks."""
