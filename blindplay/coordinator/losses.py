"""Tells a lost process from a failure of the work, and says in a line why it was lost."""

from ray import exceptions


def unwrapped(error: Exception) -> Exception:
    """Ray wraps an error in a trace for each process that it passes through."""
    while isinstance(error, exceptions.RayTaskError) and isinstance(error.cause, Exception):
        error = error.cause
    return error


def cause_of_loss(error: Exception) -> str | None:
    """None if no process was lost. Ray's own text is advice on tuning it, and points to logs that will be gone."""
    if not isinstance(error, exceptions.RayError) or isinstance(error, exceptions.RaySystemError):
        return None
    text = str(error)  # for an actor, only this tells the causes apart
    if isinstance(error, exceptions.OutOfMemoryError) or "running low on memory" in text:
        return "its machine ran out of memory"
    nodes = exceptions.NodeDiedError, exceptions.LocalRayletDiedError, exceptions.ObjectLostError
    if isinstance(error, nodes) or "node has died" in text or "node was terminated" in text:
        return "its node left the cluster"
    if isinstance(error, exceptions.WorkerCrashedError | exceptions.RayActorError):
        return "it crashed, or the system killed it (as it does when memory runs out)"
    return text.strip().partition("\n")[0]
