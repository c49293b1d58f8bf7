from .cards import Card as Card
from .cards import Rank as Rank
from .checks import CribError as CribError
from .checks import IllegalMove as IllegalMove
from .encoding import action_mask as action_mask
from .encoding import decode as decode
from .encoding import encode as encode
from .encoding import observation_slices as observation_slices
from .encoding import to_action as to_action
from .encoding import to_move as to_move
from .envs import aec_env as aec_env
from .events import Event as Event
from .game import Game as Game
from .scoring import Score as Score
from .scoring import score_hand as score_hand
from .scoring import score_play as score_play
from .views import GridView as GridView
from .views import PatienceView as PatienceView
from .views import PeggingView as PeggingView
from .views import Phase as Phase
from .views import SquaresView as SquaresView
from .views import View as View

__version__: str
ENV_IDS: tuple[str, ...]
