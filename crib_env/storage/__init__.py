"""What all stored files share: reading, atomic writing, versions, and the resumable folder."""
