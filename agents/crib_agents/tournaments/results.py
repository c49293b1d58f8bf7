"""What `tournament` returns."""

import json
from dataclasses import asdict
from typing import Any

from crib_agents.tournaments.figures import FORMAT_VERSION, Figures
from crib_agents.tournaments.output.text import as_text


class Result(Figures):
    """What a tournament found. It prints as tables, and every interval is 95%.

    Attributes:
        settings: All that is needed to play the tournament again.
        complete: False in the files of a tournament that was stopped.
        standings: A row for each agent or group, the best first.
        matches: In a game of two sides or three, a row for each pairing.
        differences: In a solitaire, a row for each two agents.
        sprt: The state of the sequential test, if there was one.
        first_fault: What went wrong in the first game that was forfeited.
    """

    def to_dict(self) -> dict[str, Any]:
        """What `crib tournament --json` prints."""
        content: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "env": self.env,
            "seed": self.seed,
        }
        content |= asdict(self)
        del content["differences" if self.matches else "matches"]
        for match in content.get("matches", ()):
            if match["ties"] is None:
                del match["ties"]
        return json.loads(json.dumps(content))  # Tuples become lists.

    def __repr__(self) -> str:
        return as_text(self)
