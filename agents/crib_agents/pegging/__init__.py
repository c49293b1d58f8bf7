"""Two-player pegging as a game to solve: its public tree, CFR and best responses."""
