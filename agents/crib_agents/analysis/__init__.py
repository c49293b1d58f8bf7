"""How far the decisions of an agent, or of saved games, are from the best known."""

from crib_agents.analysis.decisions import Decision, Value
from crib_agents.analysis.played_games import Analysis, PeggingMargins, analyse
from crib_agents.analysis.saved_games import PlayerAnalysis, analyse_records
from crib_agents.analysis.summary import Loss

__all__ = [
    "Analysis",
    "Decision",
    "Loss",
    "PeggingMargins",
    "PlayerAnalysis",
    "Value",
    "analyse",
    "analyse_records",
]
