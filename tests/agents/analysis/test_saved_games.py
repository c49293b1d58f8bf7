from dataclasses import replace

import pytest

import crib_agents
from cli_kit import playing, recorded
from crib_agents.analysis import analyse_records
from crib_env import CribError, Game
from crib_env.game_records import GameRecord

SHORT = {"target": 31}


def saved(folder, *records):
    (path := folder / "games.jsonl").write_text("".join(record.to_line() for record in records))
    return path


def test_every_choice_is_valued_from_the_movers_own_view(tmp_path):
    record = replace(recorded(env_args=SHORT), agents=("ann", "bob"))
    players, expert = analyse_records(saved(tmp_path, record)), crib_agents.load("expert", **SHORT)
    views = {len(game.moves) + 1: game.view() for game in playing("Cribbage-v0", SHORT)}
    choices = {
        number
        for number, view in views.items()
        if len({tuple(card.rank for card in move) for move in view.legal_moves}) > 1
    }
    assert {one.move for player in players for one in player.decisions} == choices
    for seat, player in enumerate(players):
        assert (player.agent, player.games, player.judge) == (record.agents[seat], 1, "expert")
        for one in player.decisions:
            view, wins = views[one.move], expert.values(views[one.move])
            assert (one.view, one.seat) == (view, seat)
            assert one.to_dict()["played"] == record.moves[one.move - 1]
            assert one.win_loss == pytest.approx(max(wins.values()) - wins[one.played])
            assert one.scores == (view.scores[seat], view.scores[1 - seat])
        assert player.worst[0].cost == max(one.win_loss for one in player.decisions)


def test_a_tournaments_folder_gives_each_agent_its_own_decisions(tmp_path):
    crib_agents.tournament(
        ["random", "heuristic"], games=4, env_args=SHORT, record=True, out=tmp_path
    )
    players = {player.agent: player for player in analyse_records(tmp_path)}
    lost = {name: sum(loss.total for loss in one.losses) for name, one in players.items()}
    assert lost["random"] > 3 * lost["heuristic"]
    assert {one.seat for one in players["random"].decisions} == {0, 1}
    assert [player.games for player in analyse_records(tmp_path, games=3)] == [3, 3]
    assert {one.game for one in analyse_records(tmp_path, game=4)[0].decisions} == {4}


def test_games_with_other_rules_are_kept_apart(tmp_path):
    squares, patience = recorded("CribbageSquares-v0"), recorded("CribbageSolitaire-v0")
    players = analyse_records(saved(tmp_path, squares, patience, squares))
    assert [(one.env, one.games, len(one.decisions)) for one in players] == [
        (squares.env, 2, 30),
        (patience.env, 1, 6),
    ]


def test_an_unfinished_or_forfeited_game_is_valued_as_far_as_it_goes(tmp_path):
    game = Game(seed=1)
    game.play(game.view().legal_moves[0])
    unfinished = GameRecord.of(game, ["a", "a"])
    game.forfeit()
    (player,) = analyse_records(saved(tmp_path, unfinished, GameRecord.of(game, ["a", "a"])))
    assert [(one.game, one.move) for one in player.decisions] == [(1, 1), (2, 1)]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"moves": ("KS KH KD",)}, "line 1, move 1: "), ({"scores": (1,)}, "has been changed")],
)
def test_a_record_that_the_rules_contradict_is_refused(tmp_path, change, message):
    with pytest.raises(CribError, match=message):
        analyse_records(saved(tmp_path, replace(recorded("CribbageSolitaire-v0"), **change)))


def test_a_tournaments_folder_under_the_home_folder_is_found(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    crib_agents.tournament(["greedy"], "CribbageSquares-v0", 1, out="~/cup", record=True)
    assert [player.games for player in analyse_records("~/cup")] == [1]
