"""Marks for following a rule."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import banditarium as bt
from banditarium.errors import DataError, SettingError
from banditarium.experiments.course.grader import grade, judge_of
from banditarium.experiments.course.parts import MethodPart
from banditarium.experiments.course.rubric import read_rubric
from banditarium.experiments.course.tallies import Tally, pooled_chance
from banditarium.experiments.course.team import Team


def part(**changes):
    settings = {"means": [0.3, 0.5, 0.7], "rewards": "bernoulli"}
    usual = {"name": "Rule", "agent": "UCB", "points": 10, "env": "KArmedBandit-v0"}
    usual |= {"settings": settings, "reference": "ucb(c=0.5)", "rule": "deterministic"}
    return MethodPart(**usual | changes)


class FirstOfTies(bt.Agent):
    def setup(self):
        self.n, self.wins = np.zeros((2, 3))

    def act(self, obs):
        if not self.n.all():
            return self.n.argmin()
        return np.argmax(self.wins / self.n + 0.5 * np.sqrt(np.log(self.n.sum() + 1) / self.n))

    def update(self, action, reward, next_obs):
        self.n[action] += 1
        self.wins[action] += reward


class WrongAfterSeven(FirstOfTies):
    def act(self, obs):
        return (super().act(obs) + (self.n.sum() >= 7)) % 3


def test_ties_are_set_aside():
    assert judge_of(part(), 0, is_secret=False).judge(Team(FirstOfTies)).score == 10


def test_the_shortest_history_is_shown_and_can_be_replayed():
    mark = judge_of(part(), 0, is_secret=False).judge(Team(WrongAfterSeven))
    assert mark.score == 0
    steps = re.findall(r"action (\d), reward (\d)", mark.feedback)
    assert len(steps) == 7
    env, agent = part().make_env(), FirstOfTies()
    env.reset(seed=int(re.search(r"seed=(\d+)", mark.feedback)[1]))
    agent.setup()
    for action, reward in np.array(steps, int):
        assert env.step(action)[1] == reward
        agent.update(action, reward, 0)
    assert f"plays {agent.act(0)}; yours played {(agent.act(0) + 1) % 3}" in mark.feedback


def test_a_secret_seed_shows_no_history():
    feedback = judge_of(part(), 5, is_secret=True).judge(Team(WrongAfterSeven)).feedback
    assert not re.search(r"\d", feedback)


def test_a_random_rule_is_told_apart_by_its_chances():
    random = part(reference="epsilon-greedy(epsilon=0.3)", rule="random", histories=3, steps=6)
    judge = judge_of(random, 0, is_secret=False)
    assert judge.judge(Team(lambda: bt.agents.EpsilonGreedy(0.3))).score == 10
    mark = judge.judge(Team(lambda: bt.agents.EpsilonGreedy(0.5)))
    assert mark.score == 0
    assert re.search(r"The rule then .* in \d+ of 200 tries; yours did so in \d+", mark.feedback)


def test_a_random_reference_cannot_pass_for_a_deterministic_one():
    with pytest.raises(SettingError, match='write rule = "random"'):
        judge_of(part(reference="random"), 0, is_secret=False)


def test_a_submission_cannot_hand_in_the_handouts_rule(rubric, submit):
    rubric = replace(rubric, parts=[part(reference="handout:UCB")], built_in_agents=True)
    borrowed = submit("b", after="from banditarium.experiments.course.handout_rules import UCB")
    own, other = grade(rubric, [submit("a"), borrowed]).grades
    assert (own.score, other.problem) == (10, "it uses the built-in UCB")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (['rule = "fixed"'], "part 1: rule must be 'deterministic' or 'random'"),
        (['rule = "random"', "runs = 3"], "there is no key 'runs' here"),
        (['rule = "deterministic"', "samples = 99"], "samples"),
        (['rule = "random"', "samples = 1_000_000"], "times samples must be at most"),
    ],
)
def test_a_wrong_key_is_named(own_rubric, lines, message):
    file = own_rubric(*lines)
    file.write_text(file.read_text().replace("runs = 8\n", ""))
    with pytest.raises(DataError, match=message):
        read_rubric(file)


def test_a_tally_is_pearsons_test():
    theirs, ours = np.repeat([0, 1, 5], [50, 30, 20]), np.repeat([0, 1, 5], [30, 30, 40])
    pearson = stats.chi2_contingency([[50, 30, 20], [30, 30, 40]]).statistic
    assert Tally.of(theirs, ours).chance() == pytest.approx(stats.chi2.sf(pearson * 199 / 200, 2))


@pytest.mark.parametrize("count", [10, 100])
def test_samples_of_one_rule_seldom_look_unlike(count):
    rng = np.random.default_rng(0)
    rules = rng.dirichlet([0.4] * 5, 12)
    chances = [
        pooled_chance([Tally.of(*rng.choice(5, (2, count), p=rule)) for rule in rules])
        for _ in range(300)
    ]
    assert np.mean(np.array(chances) < 0.05) < 0.07
    assert min(chances) > 1e-4
