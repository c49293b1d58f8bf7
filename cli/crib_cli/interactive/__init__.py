"""`crib play` and `crib replay` in the terminal, and the game loop that `crib web` also uses."""
