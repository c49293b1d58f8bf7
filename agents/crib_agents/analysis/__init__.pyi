from .decisions import Decision as Decision
from .decisions import Value as Value
from .played_games import Analysis as Analysis
from .played_games import PeggingMargins as PeggingMargins
from .played_games import analyse as analyse
from .saved_games import PlayerAnalysis as PlayerAnalysis
from .saved_games import analyse_records as analyse_records
from .summary import Loss as Loss
