"""Reading a position as a person describes it, and valuing its moves. `study` does both."""
