"""The chances of winning that the expert tells, against the games that it then plays itself.

Run `python benchmarks/calibration.py [--games N] [--workers N] [--plot FILE]`. It plays from every
pair of scores with both at 111 or more, and from a sample of the rest.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from crib_agents.expert.calibration import STAGES, Outcomes, play_from
from crib_agents.expert.tables import load_tables
from crib_env.arrays import Array

SEED = 2026
TARGET = 121
ROLES = ("pone", "dealer")
FINISH = list(product(range(111, TARGET), repeat=2))
"""The pone's score and the dealer's."""
REST = [
    *[(0, 0), (60, 70), (90, 85), (88, 100), (96, 104), (101, 101), (105, 95), (103, 109)],
    *[(108, 108), (106, 112), (109, 118), (112, 103), (116, 108), (110, 110)],
]
ASKED = (1, 0.0075, 0.1, 1)
"""By stage, the share of games in which the chance is asked. A first card takes milliseconds."""


def play(games: int, scores: tuple[int, int]) -> Outcomes:
    needs, asked = (TARGET - scores[0], TARGET - scores[1]), [round(games * s) for s in ASKED]
    return play_from(load_tables(), needs, asked, SEED, "analysis")


def errors(outcomes: Outcomes) -> Array:
    """[discard or pegging, role]: the mean chance told less the rate won, in points."""
    told, won = outcomes.told.astype(float), outcomes.won
    at_discard = (told[0] - won).mean(axis=1)
    totals, cards = np.zeros((2, 2))
    for stage in range(1, len(STAGES)):
        asked = slice(round(won.shape[1] * ASKED[stage]))
        reached = ~np.isnan(told[stage, :, asked])
        settled = np.where(reached, told[stage, :, asked], won[:, asked])
        cards += reached.mean(axis=1)
        if stage == 1:  # So few are asked that the discard's chance must take their luck out.
            totals += (settled - told[0, :, asked]).mean(axis=1) + at_discard
        else:
            totals += (settled - won[:, asked]).mean(axis=1)
    return 100 * np.array([at_discard, totals / cards])


def tenths(outcomes: Outcomes, stage: int) -> Array:
    """[decisions or percent told or percent won, tenth of the chance told]"""
    asked = ~np.isnan(outcomes.told[stage])
    told, won = outcomes.told[stage][asked].astype(float), outcomes.won[asked]
    tenth = np.minimum(10 * told, 9).astype(int)
    count, *sums = (np.bincount(tenth, weights, 10) for weights in (None, told, won))
    return np.array([count, *(100 * total / count for total in sums)])


def plot(by_cell: Array, by_tenth: Array, games: int, path: Path) -> None:
    figure = Figure((11, 6), layout="constrained")
    panels = figure.subplot_mosaic("abee;cdee")
    for name, (when, role) in zip("abcd", np.ndindex(2, 2), strict=True):
        cells, edges = by_cell[: len(FINISH), when, role].reshape(10, 10), (110.5, 120.5) * 2
        image = panels[name].imshow(cells, "RdBu_r", vmin=-4, vmax=4, origin="lower", extent=edges)
        title = f"{ROLES[role].title()}, {('at the discard', 'in the pegging')[when]}"
        panels[name].set(title=title, xlabel="Dealer's score", ylabel="Pone's score")
        panels[name].set(xticks=range(111, TARGET, 3), yticks=range(111, TARGET, 3))
    figure.colorbar(image, ax=[panels[name] for name in "abcd"], label="Told less won, points")
    axes = panels["e"]
    axes.axhspan(-2, 2, color="0.93")
    for stage, (count, told, won) in zip(STAGES, by_tenth, strict=True):
        margin = 1.96 * np.sqrt(won * (100 - won) / count)
        axes.errorbar(told, told - won, margin, marker="o", markersize=4, capsize=2, label=stage)
    axes.set(title="By tenths, with 95% intervals", xlabel="Chance told, %", ylim=(-5, 5))
    axes.legend()
    figure.suptitle(f"The expert's chance of winning, against {games:,} games from each score")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=20_000, help="from each pair of scores")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--plot", type=Path, help="a picture to write")
    arguments, starts, played = parser.parse_args(), FINISH + REST, []
    print("pone dealer | dealer wins | told less won: discard pone, dealer; pegging pone, dealer")
    with ProcessPoolExecutor(arguments.workers) as pool:
        results = pool.map(partial(play, arguments.games), starts)
        for (pone, dealer), outcomes in zip(starts, results, strict=True):
            played.append(outcomes)
            figures = " ".join(f"{error:+5.1f}" for error in errors(outcomes).ravel())
            print(f"{pone:4} {dealer:6} | {outcomes.won[1].mean():11.1%} | {figures}", flush=True)
    by_cell, everything = np.array([errors(each) for each in played]), Outcomes.join(played)
    for name, cells in ("111 or more", by_cell[: len(FINISH)]), ("rest", by_cell[len(FINISH) :]):
        for when, gaps in zip(("discard", "pegging"), np.abs(cells).swapaxes(0, 1), strict=True):
            print(
                f"{name}, {when}: mean gap {gaps.mean():.2f}, largest {gaps.max():.2f}, "
                f"{(gaps > 2).sum()} of {gaps.size} over 2"
            )
    by_tenth = np.array([tenths(everything, stage) for stage in range(len(STAGES))])
    for stage, (count, told, won) in zip(STAGES, by_tenth, strict=True):
        gaps = " ".join(f"{gap:+.1f}" for gap in told - won)
        print(f"{stage}, by tenths (at least {count.min():,.0f} each): {gaps}")
    if arguments.plot:
        plot(by_cell, by_tenth, arguments.games, arguments.plot)


if __name__ == "__main__":
    main()
