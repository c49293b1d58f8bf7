"""Recipes: the settings of a training run, as TOML files and as typed Python objects."""
