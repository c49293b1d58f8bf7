"""The game loop, prompts and narration of `crib play` and `crib replay`."""
