"""What `tournament` returns."""

import html
import json
from dataclasses import asdict
from typing import Any

from crib_agents.tournaments.figures import FORMAT_VERSION, Figures
from crib_agents.tournaments.output.report import as_html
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

    def _repr_html_(self) -> str:
        page = html.escape(as_html(self))
        style = "width:100%;height:640px;border:0"
        return f'<iframe title="Tournament" sandbox srcdoc="{page}" style="{style}"></iframe>'

    def __repr__(self) -> str:
        return as_text(self)
