"""The compiled rules of the solitaires."""
