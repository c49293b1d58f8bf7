"""Child processes that act as players, and timeouts for players' moves."""
