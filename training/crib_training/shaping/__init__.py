"""Wrappers of a batch of episodes that take luck out of what the learner is paid.

Their rewards use hidden cards, as every reward does in the end. Observations are untouched.
"""
