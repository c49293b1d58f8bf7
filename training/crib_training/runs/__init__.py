"""Running a recipe: the trainer, its run folder, and runs over several seeds."""
