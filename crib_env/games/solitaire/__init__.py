"""The `Rules` classes of the three solitaires."""
