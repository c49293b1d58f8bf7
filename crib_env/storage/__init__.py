"""Reading files, writing them atomically, checking their versions, and resuming from a folder."""
