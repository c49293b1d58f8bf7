"""The solitaires' experts. Rebuild their tables with `python -m crib_agents.solitaires.build`."""
