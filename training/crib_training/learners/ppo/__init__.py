"""The `ppo` learner: MaskablePPO with fast rollouts, and an optional warm start by imitation."""
