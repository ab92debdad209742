"""Shares searches with made-up scores among forked workers that misbehave, and prints what became of each trial."""

import json
import multiprocessing
import os
import signal
import sys
import threading
from pathlib import Path

from tfrec_denoise import InputError
from tfrec_denoise.search import sharing
from tfrec_denoise.search.oracles import Outcome, make_oracle
from tfrec_denoise.search.roles import Role
from tfrec_denoise.search.space import Space
from tfrec_denoise.search.tuner import Tuner
from tfrec_denoise.training.settings import Settings

FORK = multiprocessing.get_context("fork")
HOST, PORT = "127.0.0.1", 23460
IDENTITY = {"width": 8}


class Signing(Tuner):
    """Fails each trial, with its own behaviour's name as the message."""

    behaviour = "chief"
    all_busy = None

    def run_trial(self, trial):
        if self.all_busy:
            self.all_busy.wait()
            self.all_busy = None
        if self.behaviour == "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.behaviour == "suspended":
            os.kill(os.getpid(), signal.SIGSTOP)
        return Outcome(message=self.behaviour)


def work(tuner, behaviour, all_busy):
    tuner.behaviour, tuner.all_busy = behaviour, all_busy
    try:
        sharing.work(Role("twin", False, HOST, PORT), tuner, {"width": 9} if behaviour == "unlike" else IDENTITY)
    except InputError:
        sys.exit(2)


def share(folder, behaviours):
    config = Settings.create("sasrec")
    space = Space.checked({"dropout": [0.1, 0.2, 0.3]}, config)
    tuner = Signing(make_oracle("grid", space, config, None, folder / "oracle.json"), None, folder)
    all_busy = FORK.Barrier(len(behaviours))
    workers = [FORK.Process(target=work, args=(tuner, behaviour, all_busy), daemon=True) for behaviour in behaviours]
    for worker in workers:
        worker.start()

    def wake_later(worker):
        os.waitpid(worker.pid, os.WUNTRACED)
        threading.Timer(0.5, os.kill, (worker.pid, signal.SIGCONT)).start()

    if "suspended" in behaviours:
        threading.Thread(target=wake_later, args=(workers[behaviours.index("suspended")],)).start()
    sharing._FIRST_WORKER_SECONDS = 60 if workers else 0
    with sharing.leading(Role("chief", True, HOST, PORT), tuner, IDENTITY) as chief:
        chief.search()
    for worker in workers:
        worker.join()
    run_by = sorted(trial.message for trial in tuner.oracle.trials.values())
    return {"run by": run_by, "exits": [worker.exitcode for worker in workers]}


if __name__ == "__main__":
    folder, *teams = sys.argv[1:]
    print(json.dumps({team: share(Path(folder), team.split()) for team in teams}))
