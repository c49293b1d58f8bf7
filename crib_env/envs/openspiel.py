"""The pegging game for OpenSpiel. Importing this module registers it as `crib_pegging`."""

from collections.abc import Callable, Iterable
from functools import cache, cached_property, lru_cache, partial
from itertools import combinations_with_replacement
from math import comb, prod
from typing import Any, NamedTuple

import numpy as np

from crib_env.arrays import Array
from crib_env.cards import RANKS
from crib_env.checks import CribError, brief, require
from crib_env.core.state import START
from crib_env.games.cribbage.pegging import Pegging
from crib_env.players.policies.functions import from_policy
from crib_env.players.policies.policy import PolicyAgent

require("pyspiel", extra="openspiel")

import pyspiel  # noqa: E402

__all__ = ["PeggingGame", "to_agent"]

_ROLES = ("pone", "dealer")
_GAME_TYPE = pyspiel.GameType(
    short_name="crib_pegging",
    long_name="Cribbage Pegging",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=2,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification={"ranks": RANKS},
)


class PeggingGame(pyspiel.Game):  # type: ignore[misc]
    """The game `CribbagePegging-v0`, from `pyspiel.load_game("crib_pegging", {"ranks": "456"})`.

    Player 0 is the pone. Chance deals a whole hand to each, and an action is a rank, 0 to 12. Go
    is said automatically. An information state's tensor is the environment's raw observation.

    Args:
        params: OpenSpiel's parameters for the game. The only one is `ranks`.
    """

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        rules = _rules_of((params or {}).get("ranks", RANKS))
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.n_actions,
            max_chance_outcomes=len(_hands(rules.ranks)),
            num_players=2,
            min_utility=-float(rules.target),
            max_utility=float(rules.target),
            utility_sum=0.0,
            max_game_length=8,
        )
        # Put spaces between digits, or OpenSpiel would load a saved game's "456" as a number.
        saved = " ".join(rules.ranks) if rules.ranks.isdigit() else rules.ranks
        super().__init__(_GAME_TYPE, info, {"ranks": saved})

    @cached_property
    def ranks(self) -> str:
        # Not set in `__init__`, which does not run when OpenSpiel unpickles a game.
        return _rules_of(self.get_parameters()["ranks"]).ranks

    def new_initial_state(self) -> "_State":
        return _State(self)

    def _state_after(self, hands: Iterable[Iterable[str]], actions: Iterable[int]) -> "_State":
        """Return the state that follows from dealing two hands of ranks and making some moves."""
        state = _State(self)
        for hand in hands:
            state.apply_action(_hands(self.ranks).index("".join(sorted(hand, key=RANKS.index))))
        for action in actions:
            state.apply_action(action)
        return state

    def max_chance_nodes_in_history(self) -> int:
        return 2

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer":
        is_own = iig_obs_type is None or (
            iig_obs_type.public_info
            and iig_obs_type.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        )
        if params or not is_own:
            raise CribError("crib_pegging has one observation: all that a single player knows")
        return _Observer(_rules_of(self.ranks))


class _State(pyspiel.State):  # type: ignore[misc]
    """An OpenSpiel state. It is copied at each step, so it stores just its history, as strings."""

    def __init__(self, game: PeggingGame) -> None:
        super().__init__(game)
        self.ranks, self.dealt, self.laid = game.ranks, "", ""

    @property
    def position(self) -> "_Position":
        return _position(self.ranks, self.dealt, self.laid)

    def current_player(self) -> int:
        return int(pyspiel.PlayerId.CHANCE) if len(self.dealt) < 8 else self.position.to_move

    def is_terminal(self) -> bool:
        return len(self.laid) == 8

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return list(_deals(self.ranks, self.dealt).items())

    def _legal_actions(self, player: int) -> list[int]:
        return list(self.position.legal)

    def _apply_action(self, action: int) -> None:
        if len(self.dealt) < 8 and action in _deals(self.ranks, self.dealt):
            self.dealt += _hands(self.ranks)[action]
        elif len(self.dealt) == 8 and action in self.position.legal:
            self.laid += RANKS[action]
        else:
            raise CribError(f"action {action} is not legal after: {self}")

    def returns(self) -> list[float]:
        scores = self.position.games["scores"][0].tolist() if self.is_terminal() else [0, 0]
        return [float(scores[0] - scores[1]), float(scores[1] - scores[0])]

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "_State":
        """Return a state with the opponent's hand resampled, given all that `player` has seen."""
        if len(self.dealt) < 8:
            raise CribError("there is nothing to resample until both hands are dealt")
        rules, game = _rules_of(self.ranks), self.position.games.copy()[0]
        rules.core.resample(game, player, int(sampler() * 2**53))
        hands = [[*map(str, held)] for held in rules.reveal(game)]
        for seat, card in rules.view(game).plays:
            hands[seat].append(str(card))
        return self.get_game()._state_after(hands, map(RANKS.index, self.laid))

    def _action_to_string(self, player: int, action: int) -> str:
        is_deal = player == pyspiel.PlayerId.CHANCE
        return f"Deal {_hands(self.ranks)[action]}" if is_deal else RANKS[action]

    def __str__(self) -> str:
        return f"dealt [{self.dealt[:4]}] and [{self.dealt[4:]}], laid [{self.laid}]"


class _Position(NamedTuple):
    games: Array
    """The game's state in an array of length 1, which is the form that the Numba code takes."""
    to_move: int
    legal: Iterable[int]
    public: str
    """A description of what both players have seen."""


# Solvers revisit the same states. This cache is large enough for all of a three-rank game.
@lru_cache(1 << 15)
def _position(ranks: str, dealt: str, laid: str) -> _Position:
    rules = _rules_of(ranks)
    if laid:
        games, move = _position(ranks, dealt, laid[:-1]).games.copy(), RANKS.index(laid[-1])
    else:
        games, move = rules.new_states(1), START
        rules.read_set_up({"dealer": 1, "hands": [dealt[:4], dealt[4:]]}).apply(games[0])
    to_move, choices, _ = rules.mover(games, move)
    legal, view = rules.moves.options(choices)[1], rules.view(games[0])
    plays = " ".join(f"{_ROLES[seat][0]}{card}" for seat, card in view.plays)
    public = f"laid [{plays}], count {view.count}, gos {list(view.gos)}"
    return _Position(games, to_move if legal else int(pyspiel.PlayerId.TERMINAL), legal, public)


class _Observer:
    def __init__(self, rules: Pegging) -> None:
        self._observe = partial(rules.observations.of, rows=np.array([0]), kind="raw")
        self.tensor = np.zeros(rules.observations.sizes["raw"], np.float32)
        self.dict = rules.observations.split(self.tensor, "raw")

    def set_from(self, state: _State, player: int) -> None:
        self.tensor[:] = 0
        if len(state.dealt) == 8:
            self.tensor[:], _ = self._observe(state.position.games, seats=np.array([player]))

    def string_from(self, state: _State, player: int) -> str:
        own = f"{_ROLES[player]} dealt [{state.dealt[4 * player : 4 * player + 4]}]"
        return own if len(state.dealt) < 8 else f"{own}, {state.position.public}"


def to_agent(policy: Any, game: Any = None) -> PolicyAgent:
    """Make an agent that samples its moves from an OpenSpiel policy for `crib_pegging`.

    Args:
        policy: Anything with `action_probabilities(state)`, such as a solver's `average_policy()`.
        game: The game that it was made for. Only a policy that has no `game` of its own needs it.
    """
    if not callable(getattr(policy, "action_probabilities", None)):
        raise CribError(f"an OpenSpiel policy has action_probabilities(state); not {brief(policy)}")
    game = getattr(policy, "game", None) if game is None else game
    if game is None:
        raise CribError("this policy does not know its game; give it, as in to_agent(policy, game)")
    if (name := game.get_type().short_name) != _GAME_TYPE.short_name:
        raise CribError(f"this policy was made for {name}, not {_GAME_TYPE.short_name}")
    ranks = _rules_of(game.get_parameters()["ranks"]).ranks
    ask = partial(_probabilities, policy, ranks)
    return from_policy(ask, Pegging.id, output="probabilities", ranks=ranks)


def _probabilities(policy: Any, ranks: str, observations: Array, masks: Array) -> Array:
    table, game = np.zeros(masks.shape), PeggingGame({"ranks": ranks})
    parts = _rules_of(ranks).observations.split(observations, "raw")
    for row in range(len(table)):
        state = _state_of(game, *(parts[name][row] for name in ("dealer", "ranks", "plays")))
        for action, chance in policy.action_probabilities(state).items():
            table[row, action] = chance
    return table


def _state_of(game: PeggingGame, dealer: Array, held: Array, plays: Array) -> _State:
    """Rebuild an OpenSpiel state from the named parts of the current player's observation.

    The opponent is given the highest cards left, since those are consistent with any go.
    """
    laid, by_mover, by_opponent = plays[:, :13], plays[:, 13], plays[:, 14]
    own, theirs = 4 * held + by_mover @ laid, by_opponent @ laid
    unseen = np.array([4 * (rank in game.ranks) for rank in RANKS]) - own - theirs
    hands = _spell(own), (_spell(theirs) + _spell(unseen)[::-1])[:4]
    actions = np.nonzero(laid[::-1])[1].tolist()
    return game._state_after(hands[::-1] if dealer[0] else hands, actions)


def _spell(copies: Array) -> str:
    return "".join(rank * round(count) for rank, count in zip(RANKS, copies, strict=True))


_rules_of = cache(Pegging)


@cache
def _hands(ranks: str) -> tuple[str, ...]:
    """List all possible hands. A chance action is an index into this list."""
    return tuple(map("".join, combinations_with_replacement(ranks, 4)))


@lru_cache(128)
def _deals(ranks: str, taken: str) -> dict[int, float]:
    """Return the probability of each hand that can be dealt after the cards `taken`."""
    total = comb(4 * len(ranks) - len(taken), 4)
    ways = (
        prod(comb(4 - taken.count(rank), hand.count(rank)) for rank in set(hand))
        for hand in _hands(ranks)
    )
    return {action: count / total for action, count in enumerate(ways) if count}


pyspiel.register_game(_GAME_TYPE, PeggingGame)
