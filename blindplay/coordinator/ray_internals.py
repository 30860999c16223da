"""Every use of a name that Ray keeps private. Check this file before allowing another release of Ray.

Where Ray has renamed one of them, `patch` or the import raises before anything starts.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from unittest.mock import patch

# A node waits for two helpers, for metrics and for runtime environments, which each import Ray and have no use here.
# It must be given commands for them. This one ignores its flags and waits for the node's end. The port -1 is none.
NO_HELPERS = [
    *(f"--{helper}_agent_command=sh -c cat" for helper in ("dashboard", "runtime_env")),
    *(f"--{x}_port=-1" for x in ("metrics_agent", "metrics_export", "dashboard_agent_listen", "runtime_env_agent")),
]


def private_cluster() -> Any:
    """A cluster with no nodes yet. This changes Ray for good, so it is for a process of its own."""
    from ray._private import ray_constants, services
    from ray.cluster_utils import Cluster

    def start(command: list[str], kind: str, real: Any = services.start_ray_process, **options: Any) -> Any:
        return real(command + NO_HELPERS * (kind == ray_constants.PROCESS_TYPE_RAYLET), kind, **options)

    patch.object(services, "start_ray_process", start).start()
    # Even with the dashboard and usage statistics off, Ray starts an API server that queries the cloud providers'
    # metadata addresses. Nothing here needs it.
    patch("ray._private.node.Node.start_api_server").start()
    # Ray would import the dashboard's libraries, only to choose the flags of a helper.
    patch("ray._private.utils.get_dashboard_dependency_error", return_value=ImportError()).start()
    # Ray's own SIGTERM handler would drain the nodes slowly and leave their files.
    patch("ray._private.node.Node._register_shutdown_hooks").start()
    return Cluster()


def head_options(settings: dict[str, Any]) -> dict[str, Any]:
    """For the first node of a `private_cluster`, which gives these settings to all."""
    return {"include_dashboard": False, "no_monitor": True, "_system_config": dict(settings)}


def quiet_import() -> AbstractContextManager[Any]:
    """In a notebook, importing Ray would warn of missing widgets that nothing here uses."""
    return patch.object(logging.getLogger("ray.widgets.util"), "disabled", True)


def no_runtime_environment() -> None:
    """A private node cannot set one up. A process that a Ray job started would ask for the job's."""
    for name in "RAY_JOB_CONFIG_JSON_ENV_VAR", "RAY_RUNTIME_ENV_HOOK":
        os.environ.pop(name, None)


@contextmanager
def quiet_joining() -> Iterator[None]:
    with (
        # Ray read these two from the environment when it was imported, which may have been long ago.
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),  # Never look up the outward address.
        patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        # This thread would print the nodes' warnings. What matters also arrives as an exception.
        patch("ray._private.worker.listen_error_messages", lambda *_: None),
    ):
        yield


def reload_settings() -> None:
    """Ray caches its settings and the token; make it read the environment again."""
    from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]

    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


def raise_flag(name: str) -> None:
    """Any process of the cluster can see it."""
    from ray.experimental import internal_kv

    internal_kv._internal_kv_put(name, b"", namespace="blindplay")


def flag_is_up(name: str) -> bool:
    from ray.experimental import internal_kv

    return internal_kv._internal_kv_exists(name, namespace="blindplay")


def auto_address() -> str:
    """What the address "auto" stands for."""
    from ray._private import services

    return str(services.canonicalize_bootstrap_address("auto"))


def cluster_nodes(address: str, seconds: float) -> set[str]:
    """The ids of a cluster's nodes, asked for without joining it."""
    from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
    from ray._raylet import GcsClient  # type: ignore[attr-defined]

    reload_settings()
    ensure_token_if_auth_enabled(create_token_if_missing=False)
    return {node.hex() for node in GcsClient(address=address).get_all_node_info(timeout=seconds)}


def nodes_here() -> set[str]:
    """The ids of the nodes that run on this machine."""
    from ray._private import services

    return set(services.find_node_ids())
