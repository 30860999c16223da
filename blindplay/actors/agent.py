"""The agent actor: a process that holds one team, and knows only its role and its messages."""

import ray

from blindplay.engine.host import Host


@ray.remote
class AgentActor(Host):
    """It has no name and holds no handle, so it can reach neither the referee nor another agent."""
