"""Talking to players that are other processes: the protocol, pipes, time limits, ending them."""
