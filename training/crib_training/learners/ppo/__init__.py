"""The `ppo` learner: MaskablePPO on the native batch, with an optional warm start."""
