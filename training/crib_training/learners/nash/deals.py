"""Plays a batch of self-play deals for the `nash` learner, on `opponent="self"` environments."""

from math import comb
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from crib_env.arrays import Array
from crib_env.cards import RANKS
from crib_env.players.networks import Scorer
from crib_training.learners.nash import lookahead, stakes
from crib_training.learners.nash.features import critic_parts
from crib_training.learners.nash.stakes import DEALER, MOST_NEEDED, PONE
from crib_training.learners.nash.turns import Turn, draw, softmax
from crib_training.learners.start_scores import typical_scores
from crib_training.recipes.recipe import Recipe

_NEGLIGIBLE = 0.003
"""Discards less probable than this have almost no gradient, so they are not trained on."""
_DEALS_FOR_WIN_CHANCES = 4096
_ENDGAMES, _EXTRA_ENDGAMES = (8, 16), 0.12
"""Close endgames are rare but decisive. So we add 12% more deals in which both players need at
most 8 points, and as many again in which both need at most 16."""
_MOST_TURNS = 9
"""The most decisions in a deal: two discards, and every card but the last."""
_WAYS = np.array([[comb(4, own) * comb(4 - own, other) for other in range(5)] for own in range(5)])
"""`_WAYS[a, b]` counts the ways to deal one rank's cards: `a` to one hand, and `b` to the other."""


class Played(NamedTuple):
    seen: Array
    """The observations at every decision. To avoid a copy, each `Turn` holds a slice of this."""
    pegging: list[Turn]
    endings: Array
    """The final value of each deal to the pone."""
    discards: list[Turn]


class PeggingDeals:
    """Plays deals of the pegging game, where a deal's value is the margin in points.

    Forced moves take an environment step like any other. So each step lays exactly one card in
    every deal, and the step's reward belongs to the player who laid that card.
    """

    def __init__(self, recipe: Recipe, **arguments: Any) -> None:
        self.n = recipe.n_envs
        self.at = critic_parts(recipe.rules, recipe.observation)
        arguments |= {"opponent": "self", "illegal_action": "raise", "copy": False}
        arguments |= {"observation": recipe.observation}
        self.envs: Any = gym.make_vec(recipe.env, self.n, **recipe.env_args | arguments)
        self.deck = 4 * len(recipe.rules.arguments.get("ranks", RANKS))
        self.stakes, self.scales = stakes.MARGINS, np.ones(self.n)
        self.shows = np.zeros((self.n, 2), np.int64)

    def seed(self, seed: int) -> None:
        """Seed the next deals, and the moves made in them."""
        self.rng = np.random.default_rng(seed)
        self.envs.reset(seed=seed)

    def play(self, policy: Scorer, explore: float) -> Played:
        self._deal(np.full((self.n, 2), MOST_NEEDED))
        self.held = 4 * self._by_role(self.envs.state().reshape(self.n, 2, 13))
        hands = self.held @ 5.0 ** np.arange(13)
        self.private = np.unique(hands, return_inverse=True)[1].reshape(self.n, 2)
        self.reach *= self._hand_weights()[:, None]
        return self._peg(policy, explore, [])

    def _hand_weights(self) -> Array:
        """Weight each deal so that each pair of hands counts in proportion to its probability."""
        _, firsts, pairs, counts = np.unique(
            self.private @ [1 << 16, 1], return_index=True, return_inverse=True, return_counts=True
        )
        pones, dealers = self.held[firsts].astype(np.int64).swapaxes(0, 1)
        all_deals = comb(self.deck, 4) * comb(self.deck - 4, 4)
        probabilities = _WAYS[pones, dealers].prod(axis=1) / all_deals
        dealt_at_all = 1 - (1 - probabilities) ** self.n
        return (self.n * probabilities / (dealt_at_all * counts))[pairs]

    def _deal(self, needs: Array) -> None:
        """Start new deals, given the points that the pone and the dealer need to win in each."""
        self.observations, self.infos = self.envs.reset()
        self.needs, self.pones = needs, self.infos["to_move"].copy()
        self.seen = np.zeros((_MOST_TURNS * self.n, self.at["stakes"].max() + 1), np.float32)
        self.rows_seen = 0
        self.reach = np.ones((self.n, 2))
        # These ids find the deals that are in the same position. `public` encodes the cards laid so
        # far as one integer, and `private` gives each player's hand an id of at most 16 bits.
        self.public = np.zeros(self.n, np.int64)
        self.private = np.arange(self.n).repeat(2).reshape(self.n, 2)

    def _by_role(self, by_seat: Array) -> Array:
        return by_seat[np.arange(self.n)[:, None], self.pones[:, None] ^ [PONE, DEALER]]

    def _peg(self, policy: Scorer, explore: float, discards: list[Turn]) -> Played:
        turns, rows = [], np.arange(self.n)
        for _ in range(8):
            legal, roles = self.infos["action_mask"], self.infos["to_move"] ^ self.pones
            # Count the legal actions with `einsum`, which is four times as fast as `sum` here.
            actions, choices = legal.view(bool).argmax(axis=1), np.einsum("ij->i", legal)
            deals = np.flatnonzero((choices > 1) & self._in_play())
            if len(deals):
                turns.append(turn := self._choose(deals, policy, explore))
                self._value_cards(turn)
                actions[deals] = turn.actions
            ranks = actions - (legal.shape[1] - 13)
            self.held[rows, roles, ranks] -= 1
            self.public = 26 * self.public + 13 * roles + ranks
            self._step(actions)
        endings = stakes.worth_with_shows.py_func(self.stakes, *self.needs.T, self.shows.T)  # type: ignore[attr-defined]
        return Played(self.seen, turns, self.scales * endings, discards)

    def _choose(self, deals: Array, policy: Scorer, explore: float) -> Turn:
        """Sample the next action in each of `deals`. The policy runs once per information set."""
        roles = self.infos["to_move"][deals] ^ self.pones[deals]
        own, other = self.private[deals, roles], self.private[deals, 1 - roles]
        view_keys = (2 * self.public[deals] + roles) << 16 | own
        _, firsts, positions, counts = np.unique(
            view_keys << 16 | other, return_index=True, return_inverse=True, return_counts=True
        )
        _, asked, views = np.unique(view_keys[firsts], return_index=True, return_inverse=True)
        examples, roles = deals[firsts], roles[firsts]
        legal, seen = self.infos["action_mask"][examples].view(bool), self._see(examples, roles)
        probabilities = policy(seen if len(asked) == len(seen) else seen[asked], legal[asked])
        softmax(probabilities, legal[asked])
        probabilities, known = probabilities[views], np.zeros(legal.shape)
        turn = Turn(
            self.rows_seen - len(seen),
            deals,
            positions,
            np.zeros(len(deals), np.int64),
            examples,
            views,
            roles,
            legal.sum(axis=1),
            counts * self.reach[examples, roles],
            seen,
            probabilities,
            np.zeros_like(probabilities),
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
        seen[:, : self.observations.shape[1]] = self.observations[deals]
        return seen

    def _value_cards(self, turn: Turn) -> None:
        at, path = self.at["plays"], np.zeros(8, lookahead.NODE)
        plays = turn.seen[:, at.min() : at.max() + 1].reshape(-1, *at.shape)
        face_up = lookahead.FaceUp(self.stakes, self.scales, self.needs, self.shows, self.held)
        lookahead.value_cards(turn, face_up, plays, path)

    def _step(self, actions: Array) -> None:
        """Play the actions, and subtract the points pegged from the mover's points left to win."""
        rows, roles = np.arange(self.n), self.infos["to_move"] ^ self.pones
        self.observations, points, ended, _, self.infos = self.envs.step(actions)
        points = points - ended * (self.shows[rows, roles] - self.shows[rows, 1 - roles])
        self.needs[rows, roles] -= self._in_play() * points.astype(np.int64)

    def _in_play(self) -> Array:
        return np.minimum(*self.needs.T) > 0


class CribbageDeals(PeggingDeals):
    """Plays single deals from random scores. A deal's value is the probability of winning after it.

    That probability is estimated from deals that the current policy has played. The environments
    always start at 0-0, so that no win cuts a deal short. This class tracks the random scores
    separately, and writes them into the observations that the networks see.
    """

    def __init__(self, recipe: Recipe) -> None:
        level = {"target": MOST_NEEDED, "start_scores": None, "reward": "points"}
        super().__init__(recipe, episode="deal", **level)
        target = min(recipe.rules.target, MOST_NEEDED)
        typical = target - np.array(typical_scores(target, 1 << 16))
        close = (1 + np.indices((min(target, most),) * 2).reshape(2, -1).T for most in _ENDGAMES)
        extra = [np.resize(needs, (int(_EXTRA_ENDGAMES * len(typical)), 2)) for needs in close]
        self.typical_needs = np.vstack([typical, *extra])
        self._sample: Array | None = None

    def sample_deals(self, policy: Scorer) -> Array:
        """Play deals from 0-0, and return their points by [pegging or show, deal, pone/dealer]."""
        self.stakes, self.scales = stakes.MARGINS, np.ones(self.n)
        samples = []
        for _ in range(0, _DEALS_FOR_WIN_CHANCES, self.n):
            self._deal(np.full((self.n, 2), MOST_NEEDED))
            self._peg(policy, 0.0, self._discard(policy))
            samples.append((MOST_NEEDED - self.needs, self.shows.copy()))
        return np.concatenate(samples, axis=1)

    def use_sample(self, sample: Array) -> None:
        """From now on, value deals by win probabilities computed from a `sample_deals` result."""
        if sample is not self._sample:
            self._sample, self.wins = sample, stakes.win_chances(*sample)
        self.stakes = self.wins.after_show

    def play(self, policy: Scorer, explore: float) -> Played:
        needs, wins = self.rng.choice(self.typical_needs, self.n), self.wins
        self._deal(needs.copy())
        discards, place = self._discard(policy), tuple(needs.T)
        self.scales, show_matters = wins.scales[place], wins.show_matters[place]
        # The critic should learn only the pegging's value, as `value_discards` computes the show's
        # expected value exactly. So subtract the value of this deal's show (hands and crib) from
        # the critic's targets. `self.needs` (points left to win) already allows for heels.
        real_show = wins.before_pegging[tuple((self.needs - self.shows).clip(0).T)]
        baselines = show_matters * real_show + (1 - show_matters) * wins.before_deal[place]
        for role, turn in enumerate(discards):
            turn.seen[:, self.at["other_ranks"]] = self.held[:, 1 - role]
            lookahead.value_discards(turn, wins.before_pegging, needs, self.hands, self.throws)
            scales = (1 - 2 * role) * self.scales
            turn.known[:] *= (scales * show_matters)[:, None]
            turn.baselines[:] = (scales * baselines)[:, None]
        return self._peg(policy, explore, discards)

    def _discard(self, policy: Scorer) -> list[Turn]:
        """Make both players' discards, and return a `Turn` record for each, the pone's first."""
        flags, turns = self.envs.state().reshape(self.n, 4, 52), []
        self.hands = self._by_role(flags).astype(np.int64) @ (1 << np.arange(52))
        for _ in (PONE, DEALER):
            turn = self._choose(np.arange(self.n), policy, 0.0)
            is_likely = turn.probabilities >= _NEGLIGIBLE
            turn.masks[:] = turn.unsettled[:] = is_likely | (turn.tried > 0)
            turns.append(turn._replace(baselines=np.empty_like(turn.known)))
            self._step(turn.actions)
        self.throws = np.column_stack([turn.actions for turn in turns])
        self.held = np.zeros((self.n, 2, 13), np.float32)
        starters = flags[:, -1].argmax(axis=1)
        lookahead.count_shows(self.hands, self.throws, starters, self.shows, self.held)
        return turns

    def _see(self, deals: Array, roles: Array) -> Array:
        seen = super()._see(deals, roles)
        own_first = self.needs[deals[:, None], roles[:, None] ^ [PONE, DEALER]]
        needed, needs = self.at["needed"][:2], own_first / MOST_NEEDED
        if (after_hand := self.at.get("needed_after_hand")) is not None:
            shifted = seen[:, after_hand] + needs[:, :1] - seen[:, needed[:1]]
            seen[:, after_hand] = shifted.clip(0) * (seen[:, after_hand] > 0)
        seen[:, needed] = needs
        return seen
