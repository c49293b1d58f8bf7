"""Who is best in a tournament, and how sure that is, in plain words."""

from collections.abc import Sequence

from crib_agents.tournaments.figures import Difference, Figures, Match
from crib_agents.tournaments.output.labels import shown_names
from crib_agents.tournaments.output.text import spread

_MOST_NAMED = 3


def conclusion(result: Figures) -> str:
    """Return a sentence on who is best, if the results show it, and one on the closest result."""
    first, *others = (row.agent for row in result.standings)
    names = shown_names(result)
    leader = names[first]
    if not others:
        (row,) = result.standings
        low, high = row.interval
        return (
            f"{leader} scored {row.mean:.1f} a game over {row.games:,} games. With 95% "
            f"confidence, its true mean is between {low:.1f} and {high:.1f}."
        )
    if result.sprt:
        return _of_sequential_test(result, result.sprt.accepted)
    pairs: Sequence[Match | Difference] = result.matches or result.differences
    # With three players two agents have two matches, and in a gauntlet they may have none.
    met = {other: [pair for pair in pairs if {first, other} == {*pair.agents}] for other in others}
    winners = {other: {pair.better for pair in met[other]} for other in others}
    if rivals := [other for other in others if other in winners[other]]:
        claim = (
            f"No agent is clearly best: {leader} ranks first, but lost to {_listed(names, rivals)}."
        )
    elif rivals := [other for other in others if winners[other] == {None}]:
        claim = f"{leader} ranks first, but cannot be told apart from {_listed(names, rivals)}."
    elif rivals := [other for other in others if not met[other]]:
        claim = (
            f"{leader} ranks first, but was not compared directly with {_listed(names, rivals)}."
        )
    else:
        whom = _listed(names, others) if len(others) == 1 else "each of the others"
        claim = f"{leader} is best: it is better than {whom}, with 95% confidence."
    closest = next(met[other][0] for other in rivals + others if met[other])
    return f"{claim} {_outcome(closest, result)}"


def _of_sequential_test(result: Figures, accepted: str | None) -> str:
    """Word a sequential test's result.

    It uses the test's error rates, since intervals do not hold.
    """
    test = result.settings["sprt"]
    first, second = map(shown_names(result).get, result.matches[0].agents)
    if accepted is None:
        return f"The test has not yet decided whether {first} is better than {second}."
    claim = f"leads {second} by more than {test['elo0']:g} Elo", test["alpha"]
    denial = f"does not lead {second} by as much as {test['elo1']:g} Elo", test["beta"]
    finding, risk = claim if accepted == "H1" else denial
    return f"{first} {finding}, with {100 * (1 - risk):g}% confidence, by a sequential test."


def _outcome(pair: Match | Difference, result: Figures) -> str:
    first, second = map(shown_names(result).get, pair.agents)
    if isinstance(pair, Difference):
        lead = spread(pair.mean, pair.interval, "+z.2f")
        return f"On the same decks, the lead of {first} over {second} was {lead} points a game."
    if result.by_margin:
        lead = spread(pair.margin, pair.margin_interval, "+z.3f")
        return f"The margin of {first} over {second} was {lead} points a deal."
    if result.settings["env_args"].get("players") == 3:
        second = f"two copies of {second}, where an equal would win a third"
    return f"{first} won {pair.win_rate:.1%} of {pair.games:,} games against {second}."


def _listed(shown: dict[str, str], agents: list[str]) -> str:
    names = [shown[agent] for agent in agents[:_MOST_NAMED]]
    *most, last = names + ([f"{len(agents) - len(names)} more"] if len(agents) > len(names) else [])
    return f"{', '.join(most)} and {last}" if most else last
