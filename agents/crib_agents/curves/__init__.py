"""Learning curves: how an agent is evaluated, and the CSV file and plot of the results."""
