"""The agent and the learner of the stopped folders beside this file. They record its digest."""


class Agent:
    def act(self, view, rng):
        return view.legal_moves[0]


def learn(task, seed, choice="random"):
    task.spend(10)
    task.report("random")
    task.spend(seed + 1)
    return choice
