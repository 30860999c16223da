#!/usr/bin/env python
"""Times a step of `parallel_env` beside PettingZoo's rock-paper-scissors, and a round of a `Stepper`."""

import timeit

from pettingzoo.classic import rps_v2

import blindplay

ENDLESS, AGENT_STEPS = 10**9, 20_000
RPS = [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]


def report(name: str, step, agents: int) -> None:
    number = AGENT_STEPS // agents
    print(f"{name:<56}{min(timeit.repeat(step, number=number, repeat=5)) / number * 1e6:9.1f} µs a step")


def time_environment(name: str, env) -> None:
    env.reset(seed=0)
    actions = dict.fromkeys(env.agents, 1)
    report(name, lambda: env.step(actions), len(actions))


if __name__ == "__main__":
    time_environment("PettingZoo's rock-paper-scissors", rps_v2.parallel_env(max_cycles=ENDLESS))
    game = blindplay.load_game([RPS, [[-payoff for payoff in row] for row in RPS]])
    time_environment("the same game in blindplay", blindplay.parallel_env(game, "own-payoff+full-profile", ENDLESS))
    for n in (8, 1000):
        time_environment(f"dispersion, {n:,} open seats", blindplay.parallel_env(f"dispersion:n={n}", rounds=ENDLESS))
    mixed = blindplay.parallel_env("dispersion:n=1000", rounds=ENDLESS, rules=[None, *["freeze"] * 999])
    time_environment("dispersion, 1 open seat and 999 of freeze", mixed)
    report("a Stepper of 8 agents", blindplay.step("dispersion:n=8", "freeze", stop="never", rounds=ENDLESS).play, 8)
