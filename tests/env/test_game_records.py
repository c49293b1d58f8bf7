import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cli_kit import GAMES, SAMPLE, every_game, recorded
from crib_env import CribError, Game
from crib_env import game_records as records
from crib_env.core.state import FORFEIT
from crib_env.engine.batch import GameBatch
from crib_env.game_records import GameRecord, Recorder, read_record, read_records
from crib_env.games import make_rules
from crib_env.players.specs import resolve

TEXT = SAMPLE.read_text()
LINES = TEXT.splitlines()
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.jsonl"


def watch(rules, player, rows):
    """Games at a batch, and the codes that it showed for each."""
    batch, codes = GameBatch(rules, len(rows)), [[] for _ in rows]
    play(
        batch,
        player,
        rows,
        lambda at, moves: [codes[k].append(m) for k, m in zip(at, moves, strict=True)],
    )
    return batch, codes


def play(batch, player, rows, on_moves):
    batch.seating.on_moves = on_moves
    batch.seating.on_fault = lambda fault: None
    batch.games["seated"] = batch.seating.register(player)
    batch.seed(11, "tournament", indices=np.array(rows))
    batch.start(batch.rows)


def from_codes(rules, codes, row):
    agents = ["a"] * rules.seats
    game = Game(env=rules.id, seed=11, stream="tournament", row=row, **rules.arguments)
    for code in map(int, codes):
        view = game.view()
        exact = [move for move in game.legal_moves if rules.moves.to_code(view, move) == code]
        if code == FORFEIT:
            game.forfeit()
        else:
            game.play(exact[0] if exact else rules.moves.of_action(view, code))
    return GameRecord.of(game, agents)


def test_the_stored_sample_replays_and_is_written_again_byte_for_byte():
    stored = list(read_records(SAMPLE))
    assert {record.env for record in stored} == {env for env, _ in GAMES}
    assert "".join(GameRecord.of(r.replay(), r.agents).to_line() for r in stored) == TEXT


@every_game
def test_a_tables_games_replay_to_the_tables_scores(env, env_args):
    rules, rows = make_rules(env, **env_args), [0, 7, 10**12]
    batch, codes = watch(rules, resolve("random", rules), rows)
    results = rules.results(batch.games, batch.rows)
    for at, row in enumerate(rows):
        game = GameRecord.from_line(from_codes(rules, codes[at], row).to_line()).replay()
        assert game.over
        assert list(game.scores) == results.get("scores", results.get("score"))[at].ravel().tolist()
        assert game.view(0) == rules.view(batch.games[at], 0)


@every_game
@pytest.mark.parametrize("player", ["random", "any suit"])
def test_records_made_in_play_are_those_of_a_replay(env, env_args, player):
    class AnySuit:
        def act(self, view, rng):
            moves = view.legal_moves
            return moves[rng.integers(len(moves))] if rng.random() < 0.97 else "nonsense"

    rules, rows = make_rules(env, **env_args), [0, 7, 10**12, 3]
    agent = resolve("random", rules) if player == "random" else AnySuit()
    _, codes = watch(rules, agent, rows)
    batch = GameBatch(rules, len(rows))
    recorder = Recorder(rules, batch.games)
    play(batch, agent, rows, recorder.add_moves)
    made = recorder.lines([["a"] * rules.seats] * len(rows), 11, "tournament", rows)
    assert made.splitlines(keepends=True) == [
        from_codes(rules, *game).to_line() for game in zip(codes, rows, strict=True)
    ]


def test_the_very_card_is_recorded_and_not_only_its_rank():
    class HighestSuit:
        def act(self, view, rng):
            made.append(" ".join(map(str, view.legal_moves[-1])))
            return view.legal_moves[-1]

    made, rules = [], make_rules("Cribbage-v0")
    _, (codes,) = watch(rules, HighestSuit(), [0])
    assert list(from_codes(rules, codes, 0).moves) == made


@every_game
def test_a_forfeit_ends_a_record(env, env_args):
    class Tires:
        moves = 0  # Shared by all its seats.

        def act(self, view, rng):
            Tires.moves += 1
            return view.legal_moves[0] if Tires.moves < 4 else "nonsense"

    rules = make_rules(env, **env_args)
    _, (codes,) = watch(rules, Tires(), [0])
    record = GameRecord.from_line(from_codes(rules, codes, 0).to_line())
    assert (record.moves[3:], record.replay().over) == (("forfeit",), True)


@pytest.mark.parametrize("agents", ["me", {"a", "b"}])
def test_agents_that_are_in_no_order_of_seats_are_refused(agents):
    with pytest.raises(CribError, match="a name for each seat"):
        GameRecord.of(Game(seed=0), agents)


def test_row_0_of_the_play_stream_is_the_game_of_that_seed():
    record, game = recorded(seed=5), Game(seed=5)
    for move in record.moves:
        game.play(move)
    assert record.replay().events == game.events


def test_starting_scores_travel_with_the_record():
    record = recorded(env_args={"start_scores": [(100, 110)], "episode": "deal"})
    assert GameRecord.from_line(record.to_line()) == record
    assert next(record.steps()).scores == (100, 110)


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-16-be"),
        TEXT.encode("utf-32"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        ("\n \n" + TEXT.replace("\n", " \t\n\n")).encode(),
        TEXT.rstrip().encode(),
        TEXT.encode() + b"\x1a",
        b"".join(f"{line}\n".encode("utf-8-sig") for line in LINES),
        TEXT.replace('"row":0', '"note":"mine", "row": 0.0').encode(),
    ],
    ids=lambda content: "",
)
def test_a_file_saved_another_way_gives_the_same_games(path, content):
    path.write_bytes(content)
    assert list(read_records(path, replay=False)) == list(read_records(SAMPLE, replay=False))


def test_moves_may_be_typed_as_people_do():
    record = recorded()
    typed = [move.replace("T", "10").replace("H", "♥").replace(" ", ", ") for move in record.moves]
    assert replace(record, moves=tuple(map(str.lower, typed))).replay().moves == list(record.moves)


def changed(**fields):
    return json.dumps(json.loads(LINES[0]) | fields)


MOVES = json.loads(LINES[0])["moves"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (LINES[0][: LINES[0].index('"moves"') + 27], "Unterminated string"),
        (LINES[0][:30], "Unterminated string"),
        (LINES[0] + LINES[0], "Extra data"),
        (changed(moves=[*MOVES[:4], MOVES[2], *MOVES[5:]]), "move 5: .* is not a legal move"),
        (changed(moves=[*MOVES[:4], "1X"]), "move 5: unknown card '1X'"),
        (changed(moves=[*MOVES, "forfeit"]), f"move {len(MOVES) + 1}: .*the game is over"),
        (changed(moves=MOVES[:9]), "after move 9: .*moves are missing"),
        (changed(finished=False), "but the game is over"),
        (changed(scores=[0, 121]), r"not \[0, 121\]"),
        (changed(seed=12345), "move 1: "),
        (changed(seed=1e30), "seed must be an integer"),
        (changed(seed=True), "seed must be an integer"),
        (changed(row=1 << 63), "row must be"),
        (changed(stream="tornament"), "did you mean 'tournament'"),
        (changed(agents=["one"]), "agents must name 2"),
        (changed(env_args={"players": 9}), "players must be"),
        (changed(env="Chess-v0"), "unknown environment"),
        (changed(version=2), "version 2; upgrade"),
        ('{"version": 1}', "env is missing"),
        ('{"name": "x"}', "another kind of file"),
        ("{", "one JSON object a line"),
        ("[1, 2]", "a JSON object"),
        ("[" * 100_000, "recursion depth"),
        ("x" * (records.MAX_LINE + 1), "longer than the limit of 1,048,576"),
    ],
    ids=lambda value: "",
)
def test_a_damaged_line_is_named_and_the_games_before_it_arrive(path, line, message):
    path.write_text(f"{LINES[4]}\n\n{line}\n")
    games = read_records(path)
    assert next(games).env == "CribbageSolitaire-v0"
    with pytest.raises(CribError, match=f"games.jsonl, line 3.*{message}"):
        next(games)


def test_a_byte_that_is_not_unicode_spoils_only_its_line(path):
    path.write_bytes(
        f"{LINES[4]}\n{LINES[4].replace('greedy', 'José')}\n{LINES[5]}".encode("cp1252")
    )
    with pytest.raises(CribError, match=r"line 2: .*UTF-8"):
        list(read_records(path))
    assert [read_record(path, n).env for n in (1, 3)] == [GAMES[4][0], GAMES[5][0]]


def test_a_file_past_the_limit_is_refused_unread(path, monkeypatch):
    monkeypatch.setattr(records, "MAX_FILE", len(TEXT) - 1)
    with pytest.raises(CribError, match="larger than the limit"):
        next(read_records(SAMPLE))


def test_a_missing_file_a_folder_and_a_missing_game_are_named(path):
    for unreadable in (path, path.parent):
        with pytest.raises(CribError, match="cannot read"):
            next(read_records(unreadable))
    with pytest.raises(CribError, match=f"no game 99: it holds {len(LINES)}"):
        read_record(SAMPLE, 99)


def read_or_refuse(folder, content):
    (path := folder.getbasetemp() / "fuzzed.jsonl").write_bytes(content)
    try:
        list(read_records(path))
    except CribError as error:
        assert "fuzzed.jsonl, line" in str(error)
        assert "\n" not in str(error)


@seeded
@given(st.sampled_from([b"", b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff", b"{\0"]), st.binary())
def test_arbitrary_bytes_give_only_our_errors(tmp_path_factory, head, content):
    read_or_refuse(tmp_path_factory, head + content)


@seeded
@given(st.sampled_from(LINES), st.integers(0, 400), st.integers(0, 6), st.binary(max_size=6))
def test_bytes_spliced_into_a_record_give_only_our_errors(tmp_path_factory, line, at, gap, new):
    read_or_refuse(tmp_path_factory, line.encode()[:at] + new + line.encode()[at + gap :])


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner),
    max_leaves=5,
)


@seeded
@given(st.sampled_from(LINES), st.data(), JSON)
def test_any_value_in_any_field_gives_only_our_errors(tmp_path_factory, line, data, value):
    fields = json.loads(line)
    holder = data.draw(st.sampled_from([fields, fields["env_args"], fields["moves"]]))
    keys = list(holder) if isinstance(holder, dict) else range(len(holder))
    holder[data.draw(st.sampled_from(keys))] = value
    read_or_refuse(tmp_path_factory, json.dumps(fields).encode())
