import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

import blindplay

PACKAGE = Path(blindplay.__file__).parent
LAYERS = [  # each may import those on earlier lines
    ["protocols"],
    ["native"],
    ["channels"],
    ["games", "rules"],
    ["metrics"],
    ["engine"],
    ["actors"],
    ["coordinator"],
    ["studies", "environment"],
    ["analysis"],
    ["search"],
    ["papers"],
    ["cli"],
]
BELOW = {name: {low for lower in LAYERS[:at] for low in lower} for at, layer in enumerate(LAYERS) for name in layer}
HOMES = {"numba": {"native"}, "llvmlite": {"native"}, "ray": {"coordinator", "actors"}, "rich": {"cli"}}


def violations(package, source):
    found = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for top, *rest in ((prefix + alias.name).split(".") for alias in node.names):
                upward = top == "blindplay" and rest and rest[0] not in {package, *BELOW[package]}
                if upward or package not in HOMES.get(top, {package}):
                    found.append(".".join([top, *rest]))
    return found


def test_imports_point_downward():
    files = [(package, path) for package in BELOW for path in (PACKAGE / package).rglob("*.py")]
    assert {path.name: bad for package, path in files if (bad := violations(package, path.read_text()))} == {}


def test_the_import_check_can_fail():
    assert violations("rules", "import numba\nfrom blindplay.games import base") == ["numba", "blindplay.games.base"]


def cycle(sources):
    """Modules that import one another in a ring, at the top or late, from a mapping of module names to source."""
    graph = {module: set() for module in sources}
    for module, source in sources.items():
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                parents = module.split(".")[: -node.level] if node.level else []
                base = ".".join(filter(None, [*parents, node.module]))
                graph[module] |= {base, *(f"{base}.{alias.name}" for alias in node.names)}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return set(error.args[1])
    return set()


def test_no_modules_import_one_another():
    files = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    assert cycle({name.removesuffix(".__init__"): path.read_text() for name, path in files.items()}) == set()


@pytest.mark.parametrize("back", ["import p.a", "from p import a", "from . import a", "def f(): from .a import x"])
def test_the_cycle_check_can_fail(back):
    assert cycle({"p.a": "from p.b import x", "p.b": "import p.c", "p.c": back}) == {"p.a", "p.b", "p.c"}


def test_every_public_name_loads():
    assert all(getattr(blindplay, name) is not None for name in blindplay.__all__)


def test_listing_and_writing_a_rule_load_no_heavy_library():
    code = (
        "import sys; from blindplay import Rule, OwnPayoff, boltzmann;"
        "from blindplay.cli.main import main; main(['list']);"
        "sys.exit(' '.join({'numba', 'ray', 'pandas', 'scipy', 'pyarrow', 'matplotlib'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
