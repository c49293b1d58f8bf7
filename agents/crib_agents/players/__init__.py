"""Built-in named agents, Monte Carlo search, network conversion, and `crib serve`."""
