"""The `nash` learner: regularised policy gradient in self-play, as docs/self-play.md explains."""
