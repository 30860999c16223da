"""cluster.yaml is a valid launcher file, and a safe one."""

import socket
from importlib.metadata import version
from pathlib import Path

import jsonschema
import pytest
import yaml

TEXT = (Path(__file__).parents[1] / "cluster.yaml").read_text()
OLD_LAUNCHER = int(version("ray").split(".")[1]) < 61  # it knows no `auth_mode`


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def refuse(*args, **_):
        pytest.fail(f"validation used the network: {args}")

    for name in "connect", "connect_ex", "sendto":
        monkeypatch.setattr(socket.socket, name, refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)


def check(text):
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(yaml.safe_load(text))  # With Ray's defaults merged in, as the launcher sees it.
    validate_config(config)
    nodes = config["available_node_types"].values()
    assert config["auth_mode"] == "token", "authentication is off"
    assert all(node["node_config"].get("SecurityGroupIds") for node in nodes), "Ray's own group opens SSH to the world"
    assert not any(anywhere in str(config) for anywhere in ("0.0.0.0", "::/0")), "a port is open to the world"
    assert 0 < config["idle_timeout_minutes"] <= 10, "idle workers stay"
    assert not any(node.get("min_workers") for node in nodes), "idle workers stay"
    assert config["file_mounts"] == {"~/blindplay": "."}, "the checkout is not sent"
    for role in "head", "worker":
        commands = config[f"{role}_setup_commands"]
        assert any("pip install ~/blindplay" in command for command in commands), "the checkout is not installed"


def test_the_cluster_file_is_valid_and_safe():
    if OLD_LAUNCHER:  # it must refuse the file, and not start a cluster without a token
        with pytest.raises(jsonschema.ValidationError, match="'auth_mode' was unexpected"):
            check(TEXT)
    else:
        check(TEXT)


@pytest.mark.skipif(OLD_LAUNCHER, reason="this launcher refuses every copy")
@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("cluster_name:", "cluster_nme:", "cluster_nme"),
        ("head_node_type: head", "head_node_type: boss", "head_node_type"),
        ("auth_mode: token", "auth_mode: disabled", "authentication is off"),
        ("SecurityGroupIds:", "# SecurityGroupIds:", "opens SSH"),
        ("--include-dashboard=false", "--dashboard-host=0.0.0.0", "a port is open"),
        ("min_workers: 0", "min_workers: 1", "idle workers stay"),
        ("idle_timeout_minutes: 5", "idle_timeout_minutes: 5000", "idle workers stay"),
        ("~/blindplay: .", "~/blindplay: ..", "not sent"),
        ("install ~/blindplay -r", "install blindplay -r", "not installed"),
    ],
)
def test_a_broken_copy_fails(old, new, complaint):
    with pytest.raises((AssertionError, ValueError, jsonschema.ValidationError), match=complaint):
        check(TEXT.replace(old, new))
