"""Graph colouring: its files, its bookkeeping and its rules."""

import itertools
import os
import random
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import fused

import blindplay
from blindplay import Colouring, InputError, load_game
from blindplay.cli.pictures import vertices
from blindplay.coordinator.setup import make_experiment

ONE_BIT = "communication-free:spread=others"
CHROMATIC = {"myciel3": 4, "myciel4": 5, "myciel5": 6, "queen5_5": 5, "queen6_6": 7, "anna": 11, "le450_5a": 5}
KITE = [(0, 1), (0, 2), (1, 2), (2, 3)]


def edges_of(game):
    ends = zip(np.arange(game.n).repeat(np.diff(game.starts)).tolist(), game.neighbours.tolist(), strict=True)
    return [(u, v) for u, v in ends if u < v]


def are_proper(game, colourings):
    u, v = np.array(edges_of(game)).T
    return (colourings[:, u] != colourings[:, v]).all(1)


def read(tmp_path, text):
    (path := tmp_path / "graph.txt").write_bytes(text.encode())
    return load_game(f"colouring:graph={path},k=3")


@pytest.mark.parametrize(("n", "edges", "seed"), [(200, 1000, 0), (30, 435, 7), (1, 0, 0)])
def test_a_random_graph_is_the_first_distinct_pairs_that_python_draws(n, edges, seed):
    draw, pairs = random.Random(seed).random, set()
    while len(pairs) < edges:
        u, v = sorted((int(n * draw()), int(n * draw())))
        pairs |= {(u, v)} if u != v else set()
    assert edges_of(Colouring(n=n, edges=edges, k=3, seed=seed)) == sorted(pairs)


@pytest.mark.parametrize(
    "text",
    [
        "c a kite\np edge 4 4\ne 1 2\ne 1 3\ne 2 3\ne 3 4\n",
        "\ufeffp col 4 8\r\nn 1 7\r\ne 1 2\r\ne 2 1\r\ne 1 3\r\ne 3 1\r\ne 2 3\r\ne 3 2\r\ne 3 4\r\ne 4 3",
        "# FromNodeId\tToNodeId\n30\t40\n10\t20\n20\t30\n30\t10\n20\t10\n",
        "0 1 {}\n0 2 {'weight': 3, 'kind': 'a, b'}\n1 2 {}\n2 3 {}\n",
        "1 2 0,5\n1 3 1,5\n2 3 2,5\n3 4 3,5\n",
        ",source,target\n0,1.0,2.0\n1,1.0,3.0\n2,2.0,3.0\n3,3.0,4.0\n",
        '"from" "to"\n"1" 1 2\n"2" 1 3\n"3" 2 3\n"4" 3 4\n',
        "My graph;\n;\nKnoten;Nachbar\n1;2\n1;3\n2;3\n3;4\n",
        'Weight,Target,Source\n9,Bo,Al\n9,"Cy, Jr",Al\n9,"Cy, Jr",Bo\n9,Di,"Cy, Jr"\n',
        "a b\na c\u0327\nb \u00e7\n\u00e7 \u00e9\n",
    ],
)
def test_a_graph_is_the_same_however_it_was_saved(tmp_path, text):
    assert edges_of(read(tmp_path, text)) == KITE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a graph"),
        ("p edge 4 4\ne 1 2\ne 1 3\ne 2 3\n", "line 1: 4 edges are announced, but 3 follow"),
        ("p edge 2 1\ne 1 3\n", "line 2: vertices go from 1 to 2"),
        ("p edge 2 1\ne 2 2\n", "line 2: vertex 2 is joined to itself"),
        ("e 1 2\n", "line 1: expected `p edge"),
        ("p edge 99999999999 1\n", "vertices must be at most"),
        ("1 2\n3 3\n", "line 2: vertex 3 is joined to itself"),
        ("1 2\n2 3\n4\n", "line 3: expected two vertices"),
        ("1 2 3\n2 3\n", "line 2: 2 columns are not plainly one edge"),
        ("3 2\n1 2\n2 3\n", "line 1: this may be an edge, or the numbers of vertices"),
        ("0 5 6\n1 6 7\n2 7 5\n", "may hold vertices or number the rows"),
        ("Who,Whom\nAl,Bo\nBo,Cy\n", "line 1: this may be an edge or a heading"),
        ("1,2\n2,3\nNA,3\n", "line 3: the vertices are numbered, but here is 'NA'"),
        ("source,target\n#REF!,2\n2,3\n", "line 2: .* may be a comment or an edge"),
        ("Al,Bo\nAL,Cy\nBo,Cy\n", "line 2: 'AL' and 'Al' may be one vertex or two"),
    ],
)
def test_a_doubtful_file_gets_one_message(tmp_path, text, message):
    with pytest.raises(InputError, match=f"graph.txt, .*{message}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("n=5,edges=3", "needs a value for k"),
        ("n=5,k=3", "needs a graph"),
        ("n=5,edges=11,k=3", "at most 10 edges"),
        ("n=1e12,edges=1,k=3", "n must be at most"),
        ("graph=absent.col,k=3", "cannot read absent.col"),
        ("graph=a.col,n=3,k=3", "cannot go with a given graph"),
        ("graph=7,k=3", "a file or a networkx graph"),
    ],
)
def test_bad_options_get_one_message(options, message):
    with pytest.raises(InputError, match=message):
        load_game(f"colouring:{options}")


def test_a_networkx_graph_keeps_its_nodes_and_their_names():
    graph = nx.MultiDiGraph([("z", "y"), ("y", "z"), ("z", (0, 1)), ("y", (0, 1)), ((0, 1), 5), ("z", "y")])
    graph.add_node("alone")
    game = Colouring(graph, k=3)
    assert (edges_of(game), game.names.agents) == (KITE, ("z", "y", "(0, 1)", "5", "alone"))


@given(st.integers(1, 40), st.sampled_from([1, 3, 200]), st.integers(0, 10**6))
def test_what_is_kept_from_round_to_round_is_what_a_fresh_count_gives(n, k, seed):
    rng = np.random.default_rng(seed)
    game = Colouring(n=n, edges=rng.integers(n * (n - 1) // 2 + 1), k=k, seed=seed).fresh()
    graph, colours = nx.Graph(edges_of(game)), rng.choice([0, k - 1, k // 2, k], n)  # k is absent
    graph.add_nodes_from(range(n))
    for _ in range(3):
        colours = np.where(rng.random(n) < 0.3, rng.choice([0, k - 1, k // 2, k], n), colours)
        game.update(play := blindplay.Play.of(colours.tolist(), k))
        near = np.array([np.bincount(colours[list(graph[v])], minlength=k + 1) for v in range(n)])
        present = np.flatnonzero(colours < k)
        own = 1 + near[present, colours[present]]
        assert [game.sharing(play, v) for v in present] == own.tolist()
        assert [game.around(play, v, k - 1) for v in range(n)] == near[:, k - 1].tolist()
        assert (game.welfare(play), game.at_goal(play)) == (pytest.approx((1 / own).sum()), (own == 1).all())


def assert_coloured_only_with_enough(graph, chromatic):
    most = int(np.diff(Colouring(graph, k=1).starts).max())
    for rule in (ONE_BIT, "dsa"):
        for k in (most + 1, chromatic - 1):
            result = fused(game := Colouring(graph, k=k), rule, 5, rounds=10**6 if k > most else 1000)
            proper = are_proper(game, result.scores.rows["outcome"]).tolist()
            assert proper == result.scores.rows["converged"].tolist() == [k > most] * 5


def test_the_groetzsch_graph_takes_four_colours():
    assert_coloured_only_with_enough(nx.mycielski_graph(4), 4)
    assert fused(Colouring(nx.mycielski_graph(4), k=4), ONE_BIT, 20).converged == 20


@pytest.mark.skipif("DIMACS_GRAPHS" not in os.environ, reason="DIMACS_GRAPHS names no folder of benchmark graphs")
@pytest.mark.parametrize("name", CHROMATIC)
def test_the_dimacs_benchmarks(name):
    assert_coloured_only_with_enough(Path(os.environ["DIMACS_GRAPHS"], f"{name}.col"), CHROMATIC[name])


def test_with_all_its_weight_on_the_others_a_colour_that_clashed_is_never_repeated():
    result = fused("colouring:n=4,edges=6,k=3", f"{ONE_BIT},b=1", 20, rounds=30, record=1, record_actions=True)
    played = result.scores.trace["actions"].reshape(20, 30, 4)
    clashed = (played[..., None] == played[..., None, :]).sum(-1) > 1
    assert np.array_equal(played[:, 1:] != played[:, :-1], clashed[:, :-1])


def test_dsa_moves_only_in_a_clash_and_only_to_a_colour_that_fewest_neighbours_have():
    game = load_game("colouring:n=12,edges=40,k=3")
    played = fused(game, "dsa:p=1", 1, rounds=50, record=1, record_actions=True).scores.trace["actions"]
    graph = nx.Graph(edges_of(game))
    assert len(played) == 50
    for before, after in itertools.pairwise(played):
        for vertex in graph:
            near, own = np.bincount(before[list(graph[vertex])], minlength=3), before[vertex]
            targets = set(np.flatnonzero(near == near.min())) - {own}
            assert after[vertex] in (targets if targets and near[own] else {own})


@pytest.mark.parametrize(
    ("game", "rule", "cap", "message"),
    [
        ("colouring:n=4,edges=3,k=4", "naive", None, "mdo-bit, but .* hides it"),
        ("colouring:n=4,edges=3,k=4", "sample-and-move", None, "hides it"),
        ("colouring:n=4,edges=3,k=4", "history-rank", None, "hides it"),
        ("colouring:n=4,edges=3,k=4", "split", None, "all n agents to meet"),
        ("colouring:n=4,edges=3,k=4", "dsa", "collided", "which collided does not give"),
        ("colouring:n=4,edges=3,k=4", "log-linear", "own-count", "needs the channel neighbour-counts"),
        ("dispersion:n=4", "dsa", None, "only a game on a graph"),
    ],
)
def test_rules_that_need_more_are_refused(game, rule, cap, message):
    with pytest.raises(InputError, match=message):
        make_experiment(game, rule, channel=cap)


@pytest.mark.parametrize("rule", ["freeze", "private-sweep", "fold-then-sweep", "q-learning", "fictitious-play", "dsa"])
def test_the_neighbours_actions_give_all_that_is_local(rule):
    assert make_experiment("colouring:n=9,edges=9,k=3", rule, channel="neighbour-actions").stop.when == "goal"


def test_a_study_finds_graph_files_beside_itself(tmp_path):
    (tmp_path / "a.txt").write_text("1 2\n2 3\n")
    (tmp_path / "b.txt").write_text("1 2\n")
    (tmp_path / "s.toml").write_text('game = "colouring:k=3"\ngraph = ["a.txt", "b.txt"]\nrule = "dsa"\naudit = false')
    summary = blindplay.sweep(tmp_path / "s.toml", tmp_path / "out", workers=1).summary
    assert dict(zip(summary.graph, summary.n, strict=True)) == {"a.txt": 3, "b.txt": 2}


def test_the_live_view_marks_the_vertices_that_clash():
    picture = vertices(Colouring(nx.Graph([*KITE, (3, 4), (4, 5)]), k=3), np.array([0, 1, 1, 0, 3, 3]), 80)
    assert [part.plain for part in picture.renderables] == ["●xx●··", "among 6 vertices, 2 clash (x)"]
