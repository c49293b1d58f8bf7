from dataclasses import replace
from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest

from cli_kit import GAMES, playing
from crib_env import Game
from crib_env.cards import DECK
from crib_env.engine.adapters import render
from crib_env.rendering.canvas import card_sprite

SHORT_GAMES = [
    *(("Cribbage-v0", {"players": players, "target": 20}) for players in (2, 3, 4)),
    *GAMES[3:],
    ("CribbagePegging-v0", {}),
    ("CribbageGrid-v0", {"rounds": 1}),
    ("CribbageSolitaire-v0", {"carry_starter": False}),
]


def picture(view):
    return render(view, "rgb_array")


@pytest.mark.parametrize(("env", "env_args"), SHORT_GAMES, ids=str)
def test_frames_keep_one_even_size_and_every_move_shows(env, env_args):
    frames = [picture(game.view(0)) for game in playing(env, env_args)]
    ((height, width, colours),) = {frame.shape for frame in frames}
    assert (height % 16, width % 16, colours, frames[0].dtype) == (0, 0, 3, np.uint8)
    assert all((one != other).any() for one, other in pairwise(frames))


@pytest.mark.parametrize("size", [(44, 60), (76, 106)])
def test_no_two_cards_look_alike(size):
    assert len({card_sprite(card, size).tobytes() for card in (*DECK, None)}) == 53


@pytest.mark.parametrize("target", [1, 2, 61, 121, 1000])
def test_the_peg_moves_on_the_board_at_any_target(target):
    start = Game(3, target, seed=0).view(0)
    scores = {0, target // 2, target - 1, target}
    boards = {picture(replace(start, scores=(0, 0, n)))[:146].tobytes() for n in scores}
    assert len(boards) == len(scores)


def test_a_frame_does_not_change_with_hidden_cards_or_with_an_earlier_frame():
    game = Game(seed=2)
    for _ in range(4):
        game.play(game.view().legal_moves[0])
    twin = game.resample(0, np.random.default_rng(0))
    frame = picture(game.view(0))
    kept = frame.copy()
    frame[:] = 0
    assert np.array_equal(picture(twin.view(0)), kept)
    assert not np.array_equal(picture(twin.view(1)), picture(game.view(1)))


def test_record_video_writes_a_film(tmp_path):
    pytest.importorskip("moviepy")
    env = gym.make("CribbageSolitaire-v0", render_mode="rgb_array")
    with gym.wrappers.RecordVideo(env, str(tmp_path / "films"), disable_logger=True) as filmed:
        filmed.reset(seed=0)
        while not filmed.step(0)[2]:
            pass
    (film,) = (tmp_path / "films").glob("*.mp4")
    assert film.stat().st_size > 10_000
