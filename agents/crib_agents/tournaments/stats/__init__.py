"""From finished games to counts, and from counts to intervals, ratings and tests."""
