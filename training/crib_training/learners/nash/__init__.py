"""The `nash` learner: regularised policy gradient in self-play, as docs/training.md explains."""
