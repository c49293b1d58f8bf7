"""Monte Carlo players, which sample the hidden cards and play rollouts."""
