"""A program that asks for events, and logs each hand and crib as it is shown.

crib tournament "cmd:python examples/cmd_observer.py" greedy --games 2
"""

import json
import sys

sys.stdin.readline()  # This request comes again, after its game's events.
print(json.dumps({"events": True}), flush=True)

for line in sys.stdin:
    message = json.loads(line)
    if "event" not in message:
        print(json.dumps(message["legal_moves"][0]), flush=True)
    elif (event := message["event"])["kind"] in ("hand", "crib"):
        print(f"game {message['game']}, seat {event['seat']}:", *event["cards"], file=sys.stderr)
