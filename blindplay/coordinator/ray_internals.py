"""Every use of a name that Ray keeps private. Check this file before allowing another release of Ray.

Where Ray has renamed one of them, `patch` or the import raises before anything starts.
"""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from unittest.mock import patch


def private_cluster() -> Any:
    """A cluster with no nodes yet. This changes Ray for good, so it is for a process of its own."""
    from ray.cluster_utils import Cluster

    # Even with the dashboard and usage statistics off, Ray starts an API server that queries the cloud providers'
    # metadata addresses. Nothing here needs it.
    patch("ray._private.node.Node.start_api_server").start()
    # Keep each node's agent minimal, without HTTP servers, also where ray[default] is installed.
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
