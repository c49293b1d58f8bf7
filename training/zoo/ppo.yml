# Settings for RL Baselines3 Zoo. In the repository's folder:
#   python -m rl_zoo3.train --algo ppo --env Cribbage-v0 --gym-packages crib_env --conf-file training/zoo/ppo.yml
# Apart from the policy, they are PPO's defaults.
Cribbage-v0: &defaults
  policy: crib_training.CribPolicy
  n_timesteps: !!float 1e5

CribbageEasy-v0: *defaults
CribbageGrid-v0: *defaults
CribbageGridEasy-v0: *defaults
CribbagePegging-v0: *defaults
CribbageSolitaire-v0: *defaults
CribbageSquares-v0: *defaults
