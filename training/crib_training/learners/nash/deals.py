"""Playing a batch of deals against oneself, on the public `opponent="self"` batch."""

from dataclasses import dataclass, field, replace
from math import comb
from typing import Any

import gymnasium as gym
import numpy as np

from crib_env.arrays import Array
from crib_env.cards import RANKS
from crib_env.core.kernel import array_kernel
from crib_env.players.networks import Scorer
from crib_training.learners.nash import lookahead
from crib_training.learners.nash.discards import count_shows, value_discards
from crib_training.learners.nash.features import critics_parts
from crib_training.learners.nash.stakes import DEALER, MOST_NEEDED, PONE, margins, win_chances
from crib_training.learners.nash.turns import Turn, draw, softmax
from crib_training.learners.start_scores import typical_scores
from crib_training.recipes.recipe import Recipe

_NEGLIGIBLE = 0.003
"""A less likely discard has next to no gradient, so it is neither valued nor trained on."""
_DEALS_FOR_WIN_CHANCES = 4096
_MOST_TURNS = 9
"""Two discards, and every card but the last."""
_WAYS = np.array([[comb(4, own) * comb(4 - own, other) for other in range(5)] for own in range(5)])
"""To give each of two hands so many cards of one rank."""


@dataclass
class Played:
    seen: Array
    """Each turn's `seen` is a slice of it. Joining them later would take a tenth of the time."""
    pegging: list[Turn]
    endings: Array
    """What each deal came to, for the pone."""
    discards: list[Turn] = field(default_factory=list)


class PeggingDeals:
    """Deals of the pegging game, which are worth their margin.

    Forced moves are made here, so that all the deals keep step and only the mover ever scores.
    """

    def __init__(self, recipe: Recipe, seed: int, **arguments: Any) -> None:
        self.n, self.rng = recipe.n_envs, np.random.default_rng(seed)
        self.at = critics_parts(recipe.rules, recipe.observation)
        arguments |= {"opponent": "self", "illegal_action": "raise", "copy": False}
        self.envs: Any = gym.make_vec(
            recipe.env, self.n, observation=recipe.observation, **recipe.env_args | arguments
        )
        self.envs.reset(seed=seed)
        self.deck = 4 * len(recipe.rules.arguments.get("ranks", RANKS))
        self.stakes, self.scales = margins(), np.ones(self.n)
        self.shows = np.zeros((self.n, 2), np.int64)

    def play(self, policy: Scorer, explore: float) -> Played:
        self._deal(np.full((self.n, 2), MOST_NEEDED))
        self.held = 4 * self._by_role(self.envs.state().reshape(self.n, 2, 13))
        hands = self.held @ 5.0 ** np.arange(13)
        self.private = np.unique(hands, return_inverse=True)[1].reshape(self.n, 2)
        self.reach *= self._fair_weights()[:, None]
        return self._peg(policy, explore)

    def _fair_weights(self) -> Array:
        """Each pair of hands weighs what it should on average, however often luck has dealt it."""
        _, firsts, pairs, counts = np.unique(
            self.private @ [1 << 16, 1], return_index=True, return_inverse=True, return_counts=True
        )
        pones, dealers = self.held[firsts].astype(np.int64).swapaxes(0, 1)
        chances = _WAYS[pones, dealers].prod(axis=1) / (comb(self.deck, 4) * comb(self.deck - 4, 4))
        dealt_at_all = 1 - (1 - chances) ** self.n
        return (self.n * chances / (dealt_at_all * counts))[pairs]

    def _deal(self, needs: Array) -> None:
        self.observations, self.infos = self.envs.reset()
        self.needs, self.pones = needs, self.infos["to_move"].copy()
        self.seen = np.zeros((_MOST_TURNS * self.n, self.at["stakes"].max() + 1), np.float32)
        self.rows_seen = 0
        self.reach = np.ones((self.n, 2))
        # Numbers for the cards laid, and for what each role alone knows. The latter fit in 16 bits.
        self.public = np.zeros(self.n, np.int64)
        self.private = np.arange(self.n).repeat(2).reshape(self.n, 2)

    def _by_role(self, by_seat: Array) -> Array:
        return by_seat[np.arange(self.n)[:, None], self.pones[:, None] ^ [PONE, DEALER]]

    def _peg(self, policy: Scorer, explore: float) -> Played:
        turns, rows = [], np.arange(self.n)
        for _ in range(8):
            legal, roles = self.infos["action_mask"], self.infos["to_move"] ^ self.pones
            actions, choices = _last_and_count(legal)
            deals = np.flatnonzero((choices > 1) & self._in_play())
            if len(deals):
                turns.append(turn := self._choose(deals, policy, explore))
                self._value_cards(turn)
                actions[deals] = turn.actions
            ranks = actions - (legal.shape[1] - 13)
            self.held[rows, roles, ranks] -= 1
            self.public = 26 * self.public + 13 * roles + ranks
            self._step(actions)
        return Played(self.seen, turns, self.scales * self.stakes[tuple(self.needs.clip(0).T)])

    def _choose(self, deals: Array, policy: Scorer, explore: float) -> Turn:
        roles = self.infos["to_move"][deals] ^ self.pones[deals]
        own, other = self.private[deals, roles], self.private[deals, 1 - roles]
        view_keys = (2 * self.public[deals] + roles) << 16 | own
        _, firsts, positions, counts = np.unique(
            view_keys << 16 | other, return_index=True, return_inverse=True, return_counts=True
        )
        _, asked, views = np.unique(view_keys[firsts], return_index=True, return_inverse=True)
        examples, roles = deals[firsts], roles[firsts]
        legal, seen = self.infos["action_mask"][examples].view(bool), self._see(examples, roles)
        chances = policy(seen if len(asked) == len(seen) else seen[asked], legal[asked])
        softmax(chances, legal[asked])
        chances, known = chances[views], np.zeros(legal.shape)
        turn = Turn(
            self.rows_seen - len(seen),
            deals,
            positions,
            np.zeros(len(deals), np.int64),
            examples,
            views,
            roles,
            counts * self.reach[examples, roles],
            seen,
            chances,
            np.zeros_like(chances),
            legal,
            legal.copy(),
            known,
            known,
        )
        draw(turn, counts, self.rng.random(len(counts)), explore, self.reach)
        return turn

    def _see(self, deals: Array, roles: Array) -> Array:
        seen = self.seen[self.rows_seen :][: len(deals)]
        self.rows_seen += len(deals)
        _copy_rows(self.observations, deals, seen)
        return seen

    def _value_cards(self, turn: Turn) -> None:
        deals, known, at = turn.examples, turn.known, self.at
        plays = turn.seen[:, at["plays"].min() : at["plays"].max() + 1]
        lookahead.value_cards(
            self.stakes,
            self.scales[deals],
            turn.roles,
            self.needs[deals],
            plays.reshape(-1, *at["plays"].shape),
            self.held[deals],
            turn.masks[:, -13:],
            turn.seen[:, at["other_ranks"][0] :],
            known[:, -13:],
            turn.unsettled[:, -13:],
        )

    def _step(self, actions: Array) -> None:
        """Take the mover's points, the show's aside, from what it needs."""
        rows, roles = np.arange(self.n), self.infos["to_move"] ^ self.pones
        self.observations, points, ended, _, self.infos = self.envs.step(actions)
        points = points - ended * (self.shows[rows, roles] - self.shows[rows, 1 - roles])
        self.needs[rows, roles] -= self._in_play() * points.astype(np.int64)

    def _in_play(self) -> Array:
        return np.minimum(*self.needs.T) > 0


class CribbageDeals(PeggingDeals):
    """Single deals from all manner of scores, which are worth the chance of winning after them.

    That chance is worked out from deals that the policy has just played. The batch itself plays
    from level scores, so that it tells the pegging apart from the show even at the finish. A policy
    reads the score only as the points needed, and those are written into its observation here.
    """

    def __init__(self, recipe: Recipe, seed: int, policy: Scorer) -> None:
        level = {"target": MOST_NEEDED, "start_scores": None, "reward": "points"}
        super().__init__(recipe, seed, episode="deal", **level)
        course = min(recipe.rules.target, MOST_NEEDED)
        self.typical_needs = course - np.array(typical_scores(course, 1 << 16))
        samples = [self._level_deals(policy) for _ in range(0, _DEALS_FOR_WIN_CHANCES, self.n)]
        self.wins = win_chances(*map(np.vstack, zip(*samples, strict=True)))
        self.stakes = self.wins.before_show

    def play(self, policy: Scorer, explore: float) -> Played:
        needs, wins = self.rng.choice(self.typical_needs, self.n), self.wins
        self._deal(needs.copy())
        discards, place = self._discard(policy), tuple(needs.T)
        self.scales = wins.scales[place]
        for role, turn in enumerate(discards):
            turn.seen[:, self.at["other_ranks"]] = self.held[:, 1 - role]
            cards = self.hands, self.throws
            value_discards(wins.before_pegging, needs, *cards, role, turn.masks, turn.known)
            scales = (1 - 2 * role) * self.scales
            turn.known[:] *= (scales * wins.show_matters[place])[:, None]
            turn.baselines[:] = (scales * wins.before_deal[place])[:, None]
        return replace(self._peg(policy, explore), discards=discards)

    def _level_deals(self, policy: Scorer) -> tuple[Array, Array]:
        """The points pegged and shown."""
        self._deal(np.full((self.n, 2), MOST_NEEDED))
        self._discard(policy)
        self._peg(policy, 0.0)
        return MOST_NEEDED - self.needs, self.shows.copy()

    def _discard(self, policy: Scorer) -> list[Turn]:
        """The pone's turn, and the dealer's."""
        flags, turns = self.envs.state().reshape(self.n, 4, 52), []
        self.hands = self._by_role(flags).astype(np.int64) @ (1 << np.arange(52))
        for _ in (PONE, DEALER):
            turn = self._choose(np.arange(self.n), policy, 0.0)
            turn.masks[:] = turn.unsettled[:] = (turn.chances >= _NEGLIGIBLE) | (turn.tried > 0)
            turns.append(turn._replace(baselines=np.empty_like(turn.known)))
            self._step(turn.actions)
        self.throws = np.column_stack([turn.actions for turn in turns])
        self.held = np.empty((self.n, 2, 13), np.float32)
        starters = flags[:, -1].argmax(axis=1)
        count_shows(self.hands, self.throws, starters, self.shows, self.held)
        return turns

    def _see(self, deals: Array, roles: Array) -> Array:
        seen = super()._see(deals, roles)
        own_first = self.needs[deals[:, None], roles[:, None] ^ [PONE, DEALER]]
        seen[:, self.at["needed"][:2]] = own_first / MOST_NEEDED
        return seen


@array_kernel
def _copy_rows(source: Array, rows: Array, target: Array) -> None:
    """NumPy would copy them twice."""
    for at, row in enumerate(rows):
        for column in range(source.shape[1]):
            target[at, column] = source[row, column]


@array_kernel
def _last_and_count(legal: Array) -> tuple[Array, Array]:
    """Of each row's legal actions."""
    lasts, counts = np.zeros(len(legal), np.int64), np.zeros(len(legal), np.int64)
    for row in range(len(legal)):
        for action in range(legal.shape[1]):
            lasts[row] = max(lasts[row], action * legal[row, action])
            counts[row] += legal[row, action]
    return lasts, counts
