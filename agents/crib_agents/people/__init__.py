"""What the commands for people do: telling a game, playing one, and advice."""
