"""What a run fits, and how it shares the fits among threads."""

import pickle
import threading
from collections import Counter
from contextlib import nullcontext

import numpy as np
import pytest

import sgsep
from sgsep.solvers.committee import Committee
from sgsep.solvers.expansion import Expansion
from sgsep.solvers.threads import stream_threads

MACHINES = (sgsep.CompactSVM, sgsep.SupportVectorMachine, sgsep.CoreVectorMachine)
OPTIONS = {"label": "true_class", "region": "field"}


@pytest.fixture(autouse=True)
def default_threads():
    yield
    sgsep.set_threads(None)


def before_each(monkeypatch, kinds, name, action):
    for kind in kinds:

        def watched(self, *arguments, method=getattr(kind, name)):  # noqa: B008
            action(self, *arguments)
            return method(self, *arguments)

        monkeypatch.setattr(kind, name, watched)


def as_a_cluster_would(function, jobs):
    return stream_threads(function, [pickle.loads(pickle.dumps(job)) for job in jobs])


@pytest.mark.parametrize("case", ["every label", "bright labels", "no gaps", "test", "cluster"])
def test_no_fit_is_made_twice_or_made_and_not_used(case, monkeypatch):
    labels = {"labelled_fraction": 1}
    if case not in ("every label", "no gaps"):
        labels = {"labelled_fraction": 0.7, "labels_to": 22}
    survey, options = sgsep.simulate(rows=3000, fields=3, **labels), dict(OPTIONS)
    if case == "no gaps":
        options["features"] = "FLUX_RADIUS"
    elif case == "test":
        options["test"] = sgsep.simulate(rows=500, fields=3, labelled_fraction=1, seed=1)
    elif case == "cluster":
        mapper = nullcontext(as_a_cluster_would)
        monkeypatch.setattr("sgsep.workflows.run.task_mapper", lambda _: mapper)
    fits, applied = [], set()

    def note(machine, *data):
        given = (np.asarray(each).tobytes() for each in data if each is not None)
        fits.append((machine, (repr(machine), *given)))

    before_each(monkeypatch, MACHINES, "fit", note)
    before_each(monkeypatch, [Committee, Expansion], "__call__", lambda f, _: applied.add(f))
    sgsep.set_threads(4)
    result = sgsep.run(survey, **options)

    assert (result.validation.depth is None) == (case in ("every label", "no gaps"))
    assert set(Counter(problem for _, problem in fits).values()) == {1}
    used = applied | {stage.backup.machine for stage in result.model.stages}
    # Leave-one-out reads the coefficients of its SVM, and does not apply it.
    unused = [type(machine) for machine, _ in fits if machine.expansion_ not in used]
    assert unused in ([], [sgsep.SupportVectorMachine])


def test_a_run_has_many_fits_under_way_for_each_region_and_the_same_results(monkeypatch):
    survey = sgsep.simulate(rows=3000, fields=2, labelled_fraction=0.7, labels_to=22)
    sgsep.set_threads(1)
    serial = sgsep.run(survey, **OPTIONS)

    waiting, enough = set(), threading.Event()

    def wait_for_the_others(*_):
        waiting.add(threading.get_ident())
        if len(waiting) >= 40:
            enough.set()
        assert enough.wait(120)

    before_each(monkeypatch, MACHINES, "fit", wait_for_the_others)
    sgsep.set_threads(96)
    spread = sgsep.run(survey, **OPTIONS)
    assert spread.predictions.equals(serial.predictions)
    assert spread.expected.equals(serial.expected)
    assert spread.validation.scores[0].importance == serial.validation.scores[0].importance
