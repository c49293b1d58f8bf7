"""The descriptions of the three solitaires."""
