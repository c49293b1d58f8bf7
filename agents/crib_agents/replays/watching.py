"""`watch`: plays one game between agents, and gives a replay of it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from markupsafe import Markup

from crib_agents.identity.recognition import name_of
from crib_agents.replays.choices import probabilities_of
from crib_agents.replays.page import replay_page
from crib_env.checks import CribError, brief, check_flag, errors_at
from crib_env.game import Game
from crib_env.game_records import GameRecord
from crib_env.games import Rules, make_rules
from crib_env.players import Seat, adapt, private_rng
from crib_env.players.names import users_code
from crib_env.players.specs import Spec, infer_game, resolve
from crib_env.storage.files import user_path, write_file
from crib_env.views import Move


@dataclass(frozen=True, repr=False)
class Replay:
    """A game that agents played, which a notebook displays as a page to step through."""

    record: GameRecord
    """The game's record, which `crib replay` and `crib analyse` also take."""
    probabilities: Mapping[int, Mapping[Move, float]]
    """For each move, numbered from 1, the probabilities that its agent gave the legal moves."""
    values: bool = True
    """Whether the page shows the expert's value of each legal move."""

    @cached_property
    def html(self) -> str:
        """The replay as one self-contained HTML page, which works offline."""
        return replay_page(self.record, 0, self.values, self.probabilities)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the replay to a file, as an HTML page or as a game record.

        Args:
            path: The file to write: a game record if it ends in `.jsonl`, and otherwise HTML.
        """
        file = user_path(path)
        write_file(file, self.record.to_line() if file.suffix == ".jsonl" else self.html)

    def _repr_html_(self) -> str:
        frame = Markup(
            '<iframe title="Replay" sandbox="allow-scripts" srcdoc="{}" '
            'style="width:100%;height:780px;border:0"></iframe>'
        )
        return str(frame.format(self.html))

    def __repr__(self) -> str:
        scores = "-".join(map(str, self.record.scores))
        return f"<Replay of {brief(' v '.join(self.record.agents))}, {scores}; call save(path)>"


def watch(
    agent: Spec,
    opponent: Spec | None = None,
    env: str | None = None,
    seed: int | None = None,
    *,
    values: bool = True,
    **env_args: Any,
) -> Replay:
    """Play one game, and return a replay that shows in a notebook and has `save(path)`.

    Args:
        agent: An agent, a model or a spec. With four players it plays both partners.
        opponent: Plays the other seats; by default "heuristic". A solitaire has none.
        env: The environment id. By default, the game the agents were made for, or "Cribbage-v0".
        seed: Fixes the cards and the agents' random choices. By default it is random.
        values: Whether to show the expert's value of each move, which takes a few seconds.
        **env_args: The game's arguments, such as `players`.
    """
    env, env_args = infer_game([agent] if opponent is None else [agent, opponent], env, env_args)
    rules = make_rules(env, **env_args)
    if rules.seats == 1 and opponent is not None:
        raise CribError(f"{rules.id} is a solitaire; leave out opponent")
    other = "heuristic" if opponent is None else opponent
    specs = [other if seat % rules.sides else agent for seat in range(rules.seats)]
    return play_game(specs, rules, seed, values)


def play_game(specs: Sequence[Spec], rules: Rules, seed: int | None, values: bool) -> Replay:
    """Play one game with an agent for each seat."""
    game, labels = Game(env=rules.id, seed=seed, **rules.arguments), list(map(name_of, specs))
    agents, told = [resolve(spec, rules) for spec in specs], {}
    try:
        seats = [Seat(agent, private_rng(game.seed, at)) for at, agent in enumerate(agents)]
        while (at := game.to_move) is not None:
            view = game.view()
            with errors_at(f"{brief(labels[at])} failed to move"), users_code("it raised"):
                seats[at].show(game.events)
                if len(view.legal_moves) > 1 and hasattr(seats[at].agent, "probabilities"):
                    told[len(game.moves) + 1] = probabilities_of(seats[at].agent, rules, view)
                game.play(seats[at].ask(view, game.events))
        for seat in seats:
            seat.show(game.events)
    finally:
        for agent in agents:
            adapt(agent).close()
    return Replay(GameRecord.of(game, labels), told, check_flag("values", values))
