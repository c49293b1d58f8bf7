"""The benchmark protocol, for anyone's learner: fixed tasks, a fixed budget and five seeds."""
