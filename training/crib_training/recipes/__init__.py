"""Recipes, and the trainer, run folder and curve that run them."""
