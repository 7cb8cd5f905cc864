"""The run folder of `artn adapt`: its rounds, the user's answers, and the results."""
