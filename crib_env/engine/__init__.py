"""Plays many games at once: the batch of states, its agents, and a learner's episodes."""

from crib_env.engine.batch import GameBatch
from crib_env.engine.episodes import Episodes
from crib_env.engine.seating import PlayerFault
from crib_env.engine.seeds import STREAMS, stream_key

__all__ = ["STREAMS", "Episodes", "GameBatch", "PlayerFault", "stream_key"]
