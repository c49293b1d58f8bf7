"""Checks that an agent is unchanged after a resume or on a worker, without running the agent."""
