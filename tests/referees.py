"""The rules again, slowly, on cards such as "5H". Nothing here imports the library."""

from collections import deque
from functools import cache
from itertools import combinations, pairwise

RANKS = "A23456789TJQK"
PACK = [rank + suit for rank in RANKS for suit in "CDHS"]


def rank(card):
    return RANKS.index(card[0]) + 1


def value(card):
    return min(rank(card), 10)


def count(cards):
    return sum(map(value, cards))


def in_order(cards):
    return tuple(sorted(cards, key=PACK.index))


def is_run(cards):
    return len(cards) >= 3 and all(b == a + 1 for a, b in pairwise(sorted(map(rank, cards))))


@cache
def rank_points(ranks):
    """Fifteens, pairs and runs in a string of ranks."""
    groups = [group for n in range(2, 6) for group in combinations(ranks, n)]
    runs = [len(group) for group in groups if is_run(group)]
    fifteens = sum(count(group) == 15 for group in groups)
    pairs = sum(a == b for a, b in combinations(ranks, 2))
    return 2 * fifteens + 2 * pairs + sum(length for length in runs if length == max(runs))


def show_points(hand, starter=None, crib=False):
    cards = [*hand, starter] if starter else hand
    points = rank_points("".join(sorted(card[0] for card in cards)))
    if len(hand) == 4 and len({card[1] for card in hand}) == 1:
        points += 5 if starter and starter[1] == hand[0][1] else 0 if crib else 4
    return points + bool(starter and "J" + starter[1] in hand)


def peg_points(pile):
    """What the last card of a count scores, go aside."""
    tails = [pile[-n:] for n in range(1, len(pile) + 1)]
    alike = max(len(tail) for tail in tails if len({card[0] for card in tail}) == 1)
    run = max(len(tail) * is_run(tail) for tail in tails)
    return 2 * (count(pile) in (15, 31)) + {1: 0, 2: 2, 3: 6, 4: 12}[alike] + run


class _Won(Exception):
    pass


class Referee:
    """Deals and plays a whole game at random, and writes down all that happens."""

    def __init__(self, players, target, dealer, scores, rng):
        self.players, self.target, self.rng = players, target, rng
        self.scores = list(scores)
        self.deals = []
        self.turns = []
        """The seat, the scores before its move, its choices, and its move."""
        self.calls = []
        """The kind of each event, its seat and its points."""
        try:
            while True:
                self._play_deal(dealer)
                dealer = (dealer + 1) % players
        except _Won:
            self.winner = self.scores.index(target)

    def _call(self, kind, seat, points=0):
        self.calls.append((kind, seat, points))
        side = seat % len(self.scores)
        self.scores[side] = min(self.scores[side] + points, self.target)
        if self.scores[side] == self.target:
            self.calls.append(("win", seat, 0))
            raise _Won

    def _choose(self, seat, choices):
        move = self.rng.choice(choices)
        self.turns.append((seat, tuple(self.scores), choices, move))
        return move

    def _round_from(self, seat):
        return [(seat + step) % self.players for step in range(1, self.players + 1)]

    def _play_deal(self, dealer):
        pack, size = self.rng.sample(PACK, 22), 6 if self.players == 2 else 5
        hands = [in_order(pack[size * seat :][:size]) for seat in range(self.players)]
        starter, crib = pack[20], pack[21:] if self.players == 3 else []
        self.deals.append((hands.copy(), starter, *crib))
        self._call("deal", dealer)
        for seat in self._round_from(dealer):
            thrown = self._choose(seat, list(combinations(hands[seat], size - 4)))
            hands[seat] = [card for card in hands[seat] if card not in thrown]
            crib += thrown
            self._call("discard", seat)
        self._call("starter", dealer)
        if starter[0] == "J":
            self._call("heels", dealer, 2)
        held, last = [hand.copy() for hand in hands], dealer
        while any(held):
            last = self._play_count(held, last)
        for seat in self._round_from(dealer):
            self._call("hand", seat, show_points(hands[seat], starter))
        self._call("crib", dealer, show_points(crib, starter, crib=True))

    def _play_count(self, held, last):
        pile, waiting = [], deque(self._round_from(last))
        while waiting and count(pile) < 31:
            seat = waiting.popleft()
            if fitting := [(card,) for card in held[seat] if count([*pile, card]) <= 31]:
                pile += self._choose(seat, fitting)
                held[seat].remove(pile[-1])
                self._call("lay", seat, peg_points(pile))
                waiting.append(last := seat)
            elif held[seat]:
                self._call("go", seat)
        if count(pile) < 31:
            self._call("last", last, 1)
        return last


# Each solitaire takes a deck and the actions, and yields each turn's legal actions and points.


def patience_turns(deck, actions, carry_starter=True, last_hand=True):
    deck, actions = deque(deck), iter(actions)
    for number in range(6 if carry_starter else 5):
        first, crib, second = ([deck.popleft() for _ in range(n)] for n in (3, 2, 3))
        thrown = list(combinations(in_order(first + second), 2))[next(actions)]
        starter = deck[0] if carry_starter else deck.popleft()
        points = show_points([card for card in first + second if card not in thrown], starter)
        points += show_points([*crib, *thrown], starter, crib=True)
        yield list(range(15)), points + (show_points([*deck]) if number == 5 and last_hand else 0)


def lines_of(cells):
    """The rows from the top, then the columns from the left, of a dict by (row, column)."""
    return [
        [card for place, card in cells.items() if place[axis] == line]
        for axis in (0, 1)
        for line in sorted({place[axis] for place in cells})
    ]


def squares_turns(deck, actions):
    cells = {}
    for card, action in zip(deck[:16], actions, strict=True):
        legal = [cell for cell in range(16) if divmod(cell, 4) not in cells]
        cells[divmod(action, 4)] = card
        if len(cells) < 16:
            yield legal, 0
    heels = 2 * (deck[16][0] == "J")
    yield legal, heels + sum(show_points(line, deck[16]) for line in lines_of(cells))


def grid_line_points(line, cut):
    if cut not in line:
        return show_points(line, cut)
    others = [card for card in line if card != cut]
    return show_points(others, cut) + 4 * (len({card[1] for card in line}) == 1)


def pile_points(cards, go_points):
    """What a pile of the grid has scored so far."""
    points, pile = 0, []
    for card in cards:
        if count([*pile, card]) > 31:
            points, pile = points + go_points * (count(pile) < 31), []
        pile.append(card)
        points += peg_points(pile)
    return points + go_points * (len(cards) == 5 and count(pile) < 31)


def _open_places(cells):
    rows, columns = ({place[axis] for place in cells} for axis in (0, 1))
    return [
        7 * row + column
        for row in range(max(rows) - 3, min(rows) + 4)
        for column in range(max(columns) - 3, min(columns) + 4)
        if (row, column) not in cells
        and cells.keys()
        & {(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)}
    ]


def grid_turns(deck, actions, rounds=2, go_points=True):
    actions = iter(actions)
    for half in (deck[:26], deck[26:])[:rounds]:
        cut, *cards = half
        cells, piles = {(3, 3): cut}, {49: [], 50: []}
        for turn, card in enumerate(cards):
            packets = turn // 5 + 1
            legal = _open_places(cells) if len(cells) - 1 < 3 * packets else []
            legal += [action for action, pile in piles.items() if len(pile) < packets]
            action, points = next(actions), 0
            if action in piles:
                points -= pile_points(piles[action], go_points)
                piles[action].append(card)
                points += pile_points(piles[action], go_points)
            else:
                cells[divmod(action, 7)] = card
            if turn == 24:
                points += sum(grid_line_points(line, cut) for line in lines_of(cells))
            yield legal, points
