from .analysis import analyse as analyse
from .datasets import collect as collect
from .registry import from_policy as from_policy
from .registry import load as load
from .tournaments import tournament as tournament
