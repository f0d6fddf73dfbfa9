"""Runs in SMPyBandits' own environment: reads "policy arms means pulls", gives CPU seconds."""

import contextlib
import sys
import time

import numpy as np

with contextlib.redirect_stdout(sys.stderr):
    from SMPyBandits import Policies

for line in sys.stdin:
    name, n_arms, kind, pulls = line.split()
    rng = np.random.default_rng(0)
    # The rewards are drawn beforehand, so that only the policy is timed.
    means = rng.beta(2, 98, int(n_arms)) if kind == "ads" else rng.random(int(n_arms))
    rewards = (rng.random((int(pulls), int(n_arms))) < means).astype(float).tolist()
    policy = getattr(Policies, name)(int(n_arms))
    policy.startGame()
    started = time.process_time()
    for row in rewards:
        arm = policy.choice()
        policy.getReward(arm, row[arm])
    print(time.process_time() - started, flush=True)
