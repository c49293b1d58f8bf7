"""A result as text, as CSV and as an HTML report."""
