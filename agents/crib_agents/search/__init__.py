"""Players that draw the hidden cards and roll out."""
