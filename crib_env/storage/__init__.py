"""For all stored files: reading, atomic writing, versions, locks and telling kinds apart."""
