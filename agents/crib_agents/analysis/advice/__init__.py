"""Reads a position as a person describes it (`positions`), and values its moves (`study`)."""
