"""How the outputs name an entrant, so that a group or a delegate is never overlooked."""

from crib_agents.tournaments.figures import Figures

_VERBS = {"discard": "discards", "peg": "pegs"}


def visible(text: str) -> str:
    """Return a user's text, quoted if it holds an invisible or control character."""
    return text if text.isprintable() else repr(text)


def remarks(result: Figures) -> dict[str, str]:
    """Return a note for each row of the standings, on its group or delegate. It may be empty."""
    found = {
        row.agent: [f"group of {len(row.runs)} runs"] if row.runs else []
        for row in result.standings
    }
    for agent in result.settings["agents"]:
        if delegate := result.settings.get("delegates", {}).get(agent["agent"]):
            row = agent["group"] or agent.get("team") or agent["agent"]
            found[row].append(f"delegate {delegate['name']} {_VERBS[delegate['phase']]}")
    return {row: ", ".join(dict.fromkeys(each)) for row, each in found.items()}


def shown_names(result: Figures) -> dict[str, str]:
    """Each row's label with its remark, as in "ppo (group of 3 runs)"."""
    return {
        row: visible(row) + (f" ({visible(remark)})" if remark else "")
        for row, remark in remarks(result).items()
    }
