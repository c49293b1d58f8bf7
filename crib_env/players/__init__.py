"""Players: the agent protocol, the baselines, networks, agent files and specs."""
