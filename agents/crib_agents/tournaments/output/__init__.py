"""A tournament's results as text, as CSV and as an HTML report."""
