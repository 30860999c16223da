"""Trains a learner from scikit-learn against blindplay's tit-for-tat, through the PettingZoo environment.

The learner is fitted Q-iteration with a regression tree. It needs `pip install pettingzoo scikit-learn`.
"""

import numpy as np
from sklearn.tree import DecisionTreeRegressor

import blindplay

ME, COOPERATE = "agent_0", 1
env = blindplay.parallel_env("prisoners-dilemma", sees="own-payoff+full-profile", rounds=50, rules={1: "tit-for-tat"})


def episode(policy):
    """Yields (state, action, reward, next state). A state is the last round's actions, and zeros at the start."""
    observations, _ = env.reset()
    while env.agents:
        state = observations[ME]["full-profile"]
        action = policy(state)
        observations, rewards, *_ = env.step({ME: action})
        yield state, action, rewards[ME], observations[ME]["full-profile"]


def values(tree, states):
    """[action, state]"""
    return np.array([tree.predict(np.column_stack([states, np.full(len(states), action)])) for action in range(2)])


def train(experience, discount):
    states, actions, rewards, following = map(np.array, zip(*experience, strict=True))
    tree, targets = DecisionTreeRegressor(random_state=0), rewards
    for _ in range(30):
        tree.fit(np.column_stack([states, actions]), targets)
        targets = rewards + discount * values(tree, following).max(0)
    return lambda state: values(tree, [state]).argmax()


env.action_space(ME).seed(0)
experience = [step for _ in range(10) for step in episode(lambda state: env.action_space(ME).sample())]
for discount in (0.0, 0.9):
    share = np.mean([action == COOPERATE for _, action, _, _ in episode(train(experience, discount))])
    print(f"discount {discount}: cooperates in {share:.0%} of rounds")
