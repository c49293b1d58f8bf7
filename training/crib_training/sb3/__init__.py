"""Stable-Baselines3: the native batch, the scorer policy, a curve and export."""
