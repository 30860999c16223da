import io
import re

import numpy as np
import pytest
from rich.console import Console
from support import fused

import blindplay
from blindplay import BlindplayError, Collided, Game, InputError, Rule, RuleError, Status
from blindplay.cli.main import main
from blindplay.cli.pictures import by_counts, crowds, shares
from blindplay.coordinator.digits import ordinal

GAME = "dispersion:n=6"
HARSH = {"noise": 0.1, "delay": 2, "loss": 0.2, "idle": 0.2, "tremble": 0.1, "private_labels": True}
HARSH |= {"crash": 0.1, "crash_round": 20, "join": 0.1, "join_round": 8, "stop": "never", "rounds": 30}


class Diary(Rule):
    """A list keeps it interpreted."""

    sees = Collided
    notes: list

    def act(self, rng):
        return rng.integers(self.k)

    def learn(self, collided):
        self.notes.append((self.action, collided))


class Chatty(Rule):
    sees = Collided

    def act(self, rng):
        print("round", self.round)
        if self.round == 2:
            breakpoint()
        return rng.integers(self.k) // (self.round != 9)


class Matching(Game):
    """A set keeps the referee interpreted."""

    n, k, default_stop = 2, 3, "goal"

    def payoff(self, play, seat, action):
        return float(action == play.actions[1 - seat])

    def at_goal(self, play):
        return {str(x) for x in play.actions} == {"0"}


@pytest.mark.parametrize("settings", [{}, {"stop": "never", "rounds": 50, "burn_in": 7}, HARSH, {"revise": "one"}])
def test_a_stepped_or_replayed_trial_is_the_one_that_run_plays(settings):
    settings = {"seed": 3, "record": 1, "record_actions": True} | settings
    whole = fused(GAME, "freeze", 40, **settings)
    row, trace = whole.rows[37:38].reset_index(drop=True), whole.trace.query("trial == 37")
    stepper = blindplay.step(GAME, "freeze", trial=37, **settings)
    for actions, at_goal in zip(trace["actions"], trace["at_goal"], strict=True):
        assert stepper.result is None
        assert (stepper.play().actions.tolist(), stepper.at_goal) == (actions.tolist(), at_goal)
    at_once = blindplay.step(GAME, "freeze", trial=37, **settings).finish()
    for result in (stepper.result, at_once.result, blindplay.run(GAME, "freeze", trial=37, **settings)):
        assert result.rows.equals(row)
        assert result.trace["digest"].tolist() == trace["digest"].tolist()


@pytest.mark.parametrize("game", [GAME, Matching()])
def test_play_goes_on_past_the_stop_as_if_there_were_none(game):
    settings = {"rounds": 900, "tremble": 0.3, "stress": True}
    endless = fused(game, "freeze", 1, stop="never", record=1, record_actions=True, **settings).trace
    stepper = blindplay.step(game, "freeze", **settings).finish()
    end, digest = stepper.round, stepper.result.digest
    assert end == endless["at_goal"].argmax() + 1 < 800
    assert stepper.finish().round == end
    for rounds in (1, 50, 849 - end):
        assert stepper.play(rounds).actions.tolist() == endless["actions"][stepper.round - 1].tolist()
        assert stepper.at_goal == endless["at_goal"][stepper.round - 1]
    assert stepper.result.digest == digest
    with pytest.raises(InputError, match="past the trial's last"):
        stepper.play()


@pytest.mark.parametrize("labels", [False, True])
def test_a_forced_action_is_played_heard_and_then_released(labels):
    stepper = blindplay.step(GAME, "freeze", private_labels=labels).finish()
    calm = stepper.actions
    stepper.force(0, calm[1]).play()
    assert stepper.actions.tolist() == [calm[1], *calm[1:]]
    assert (stepper.did(0), stepper.did(1), stepper.at_goal) == ((calm[1], "forced"), (calm[1], "chosen"), False)
    stepper.play()
    assert [stepper.heard(seat).values["collided"] for seat in range(6)] == [True, True, False, False, False, False]
    assert stepper.did(0).cause == "chosen"
    assert [stepper.force(2, 5, rounds=40).play(40).did(2), stepper.play().did(2).cause] == [(5, "forced"), "chosen"]
    diary = blindplay.step(GAME, Diary, private_labels=labels, stop="never")
    for seat, action in enumerate([4, 4, 0, 1, 2, 3]):
        diary.force(seat, action)
    notes = [diary.play(2 - diary.round).held(seat)["notes"][0] for seat in range(6)]
    assert [collided for _, collided in notes] == [True, True, False, False, False, False]
    assert ([action for action, _ in notes] == [4, 4, 0, 1, 2, 3]) != labels


def test_heard_is_what_the_rule_was_given():
    stepper, seen, notes = blindplay.step(GAME, Diary, **HARSH), set(), [[] for _ in range(6)]
    for round in range(1, 31):
        stepper.play()
        for seat in range(6):
            heard, did = stepper.heard(seat), stepper.did(seat)
            if heard.values:
                notes[seat].append((heard.action, heard.values["collided"]))
            assert stepper.held(seat)["notes"] == notes[seat]
            assert heard.about == (round - 3 if heard.status in (Status.LATE, Status.LOST) else None)
            assert (heard.status == Status.ABSENT) == (did.cause == "absent") == (stepper.actions[seat] == -1)
            assert did.cause == "trembled" or (heard.status == Status.IDLE) == (did.cause == "repeated")
            seen |= {heard.status, did.cause}
    assert seen == {*Status, "chosen", "trembled", "repeated", "absent"} - {Status.HEARD}


def test_held_is_a_copy_of_the_state_that_run_records():
    stepper = blindplay.step(GAME, "freeze", stop="never", rounds=3).finish()
    recorded = fused(GAME, "freeze", 1, record_state="settled", stop="never", rounds=3).state["settled"][0]
    assert [stepper.held(seat)["settled"] for seat in range(6)] == recorded.tolist() != [recorded[0]] * 6
    assert np.array_equal(stepper.state("settled"), recorded)
    stepper = blindplay.step(GAME, ["freeze", Diary], stop="never").play(5)
    assert [stepper.held(seat)["action"] for seat in range(6)] == stepper.actions.tolist()
    stepper.held(1)["notes"].clear()
    assert len(stepper.held(1)["notes"]) == 4


def test_prints_and_breakpoints_fire_for_that_trial_only(capsys, monkeypatch):
    stops = []
    monkeypatch.setattr("sys.breakpointhook", lambda: stops.append(1))
    blindplay.run("dispersion:n=2", Chatty, trial=37, trials=100, stop="never", rounds=3)
    assert capsys.readouterr().out.split()[1::2] == list("112233")
    assert len(stops) == 2


def test_a_trial_that_failed_does_not_go_on(monkeypatch):
    monkeypatch.setattr("sys.breakpointhook", lambda: None)
    stepper = blindplay.step("dispersion:n=2", Chatty, trial=4, stop="never")
    with pytest.raises(RuleError, match="round 9 of trial 4"):
        stepper.finish()
    with pytest.raises(BlindplayError, match="broken off"):
        stepper.play()


def test_bad_input_is_named(tmp_path):
    stepper = blindplay.step(GAME, "freeze")
    for call, message in [
        (lambda: stepper.heard(0), "no round has been played"),
        (lambda: stepper.force(6, 0), "seat"),
        (lambda: stepper.force(0, 6), "action of agent 0"),
        (lambda: stepper.play().state("actoin"), "action"),
        (lambda: blindplay.step(GAME, "freeze", trial=-1), "trial"),
        (lambda: blindplay.run(GAME, "freeze", trial=1, out=tmp_path), "stores nothing"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def shown(capsys, *arguments):
    assert main(["run", *arguments]) == 0
    return capsys.readouterr().out


def test_the_transcript_says_why_a_trial_did_not_finish(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    settings = {"noise": 0.05, "loss": 0.2, "delay": 1, "rounds": 1000, "trial": 3}
    arguments = ["dispersion:n=40", "--rule=freeze", "--trials=9", *(f"--{x}={y}" for x, y in settings.items())]
    text = shown(capsys, *arguments, "--show")
    result = blindplay.run("dispersion:n=40", "freeze", record=1, record_actions=True, **settings)
    history, words = result.scores.trace["actions"], " ".join(text.split())
    assert max(map(len, text.splitlines())) <= 80
    assert re.findall(r"^round ([\d,]+)", text, re.MULTILINE) == ["1", "2", "3", "998", "999", "1,000"]
    assert all(part in words for part in ("LOST (round 1)", "LATE (round 998)", "hit the cap", result.digest))
    quiet = int(re.search(r"No action changed after round (\d+)", words)[1])
    assert (history[quiet - 1 :] == history[-1]).all() and (history[quiet // 2] != history[-1]).any()
    seats, action = re.search(r"Seats \[(.*?)\] end on action (\d+)", words).groups()
    assert seats.split() == [str(seat) for seat in np.flatnonzero(history[-1] == int(action))]
    assert set(seats.split()) < set(re.findall(r"^(\d+)  ", text, re.MULTILINE))
    text = shown(capsys, *arguments, "--show-rounds", "7, 5..7", "--show-seats", "last,2")
    assert re.findall(r"^(?:round )?(\d+)  ", text, re.MULTILINE) == ["5", "2", "39", "6", "2", "39", "7", "2", "39"]
    for bad in ("--show-rounds=0", "--show-rounds=5..2", "--show-rounds=x", "--show-seats=40"):
        assert main(["run", *arguments, bad]) == 2


def test_the_transcript_leads_up_to_a_fault_with_each_print_once(capsys, monkeypatch):
    monkeypatch.setattr("sys.breakpointhook", lambda: None)
    assert main(["run", "dispersion:n=1", f"--rule={__file__}:Chatty", "--stop=never", "--show-rounds=last2"]) == 1
    out, err = capsys.readouterr()
    assert re.findall(r"^round (\d)$", out, re.MULTILINE) == list("123456789")
    assert "round 8   counts [1]" in out and "round 9 of trial 0" in err


def test_the_picture_suits_the_game():
    def drawn(game, counts):
        console = Console(width=80, record=True, file=io.StringIO())
        console.print(crowds(game, np.array(counts), 80))
        return console.export_text()

    many = blindplay.load_game("additive:n=40,m=2")
    assert [by_counts(blindplay.load_game(x)) for x in (GAME, many, "prisoners-dilemma")] == [True, True, False]
    assert re.findall(r"(█+) (\d+)", drawn(many, [30, 10])) == [("█" * 42, "30"), ("█" * 14, "10")]
    assert drawn(blindplay.load_game(GAME), [2, 0, 1, 1, 1, 1]).count("●") == 6


def test_the_transcript_of_a_graph_shows_the_neighbours_that_clash(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("COLUMNS", "80")
    edges = [(f"a{at}", f"a{at + 1}") for at in range(12)] + [("x", "y"), ("y", "z"), ("x", "z")]
    (tmp_path / "graph.txt").write_text("\n".join(map(" ".join, edges)))
    game = blindplay.Colouring(tmp_path / "graph.txt", k=2)
    arguments = [f"colouring:graph={tmp_path / 'graph.txt'},k=2", "--rule=dsa", "--rounds=500", "--placement=fused"]
    assert "--trial 0 --show" in (table := shown(capsys, *arguments, "--trials=2")) and "ended on" not in table
    blindplay.show(game, "dsa", rounds=500, show_rounds=[1, 500])
    text = capsys.readouterr().out
    last = dict(zip(game.names.agents, blindplay.step(game, "dsa", rounds=500).finish().actions, strict=True))
    clashing, words = {frozenset(edge) for edge in edges if last[edge[0]] == last[edge[1]]}, " ".join(text.split())
    assert set(map(frozenset, re.findall(r"Seats \d+ \((\w+)\) and \d+ \((\w+)\) are", words))) == clashing
    assert set().union(*clashing) <= set(re.findall(r"^\d+ \((\w+)\)  ", text, re.MULTILINE))
    assert f"round 500 clashing edges: {len(clashing)}" in words and "hold all 2 colours" in words
    assert "crowd" not in words and max(map(len, text.splitlines())) <= 80


def test_the_live_view_tells_prices_apart():
    console = Console(width=80, record=True)
    console.print(shares(blindplay.load_game("pricing"), np.full((2, 15), 1 / 15), 80))
    first, _, _ = console.export_text().splitlines()
    assert re.findall(r"([\d.]+):", first) == ["1.428", "1.466", "1.505", "1.544", "1.583"]


def test_a_transcript_gives_each_action_the_name_that_it_has_in_the_results(capsys):
    text = shown(capsys, "six-actions", "--rule", "urn", "--rounds", "1", "--metric", "payoff", "--show")
    first, second = blindplay.step("six-actions", "urn", rounds=1).play().actions
    assert f"{first} ({first + 1})" in text and f"ended on ({first + 1}, {second + 1})" in text
    assert "payoff, 1st agent" in text and "agent 1" not in text
    assert [ordinal(at) for at in (2, 10, 12, 20, 111)] == ["3rd", "11th", "13th", "21st", "112th"]


def test_no_seats_are_refused(capsys):
    assert main(["run", GAME, "--rule", "freeze", "--show-seats", "last0"]) == 2
    assert "not 'last0'" in capsys.readouterr().err
