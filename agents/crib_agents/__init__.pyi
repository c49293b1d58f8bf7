from .analysis import analyse as analyse
from .datasets import collect as collect
from .measures import expected_margin as expected_margin
from .measures import exploitability as exploitability
from .measures import solve as solve
from .registry import from_policy as from_policy
from .registry import load as load
from .tournaments import tournament as tournament
