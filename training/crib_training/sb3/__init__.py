"""Support for Stable-Baselines3: our `VecEnv` and policies, a learning curve, and export."""
