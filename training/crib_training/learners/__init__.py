"""The learning algorithms that a recipe can name, and the code that they share."""
