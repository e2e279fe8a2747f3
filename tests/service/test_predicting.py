"""Sharing the predictor, and reading rows a batch at a time."""

import json
import queue
import threading
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepd import limits
from sweepd.errors import Invalid, TooLarge
from sweepd.scheduler.ipc import Query
from sweepd.server import json_rows
from sweepd.server.model_queue import Job, ModelQueue


class Predictor:
    """Answers a query only when the test lets it."""

    def __init__(self):
        self.asked, self.gates = queue.SimpleQueue(), {}
        self.queue, self.waiting = ModelQueue(self.ask), ExitStack()

    def ask(self, query):
        gate = self.gates[query.rows] = threading.Event()
        self.asked.put(query.rows)
        gate.wait()
        return query.rows

    def job(self, name, size, kinds=None):
        def steps():
            for i, kind in enumerate(kinds or ["predict"] * size):
                last = yield Query(kind, None, f"{name}{i}")
            return last

        return Job(steps(), size, name)

    def start(self, *job):
        return self.waiting.enter_context(self.queue.waiting_for(self.job(*job)))

    def next(self):
        return self.asked.get(timeout=60)

    def answer(self, count):
        names = []
        for _ in range(count):
            names.append(self.next())
            self.gates[names[-1]].set()
        return names


def test_equal_requests_merge_and_outlive_all_but_their_last_waiter():
    predictor = Predictor()
    with predictor.queue.waiting_for(predictor.job("same", 2)):
        results = [predictor.start("same", 2) for _ in range(60)]
    assert predictor.answer(2) == ["same0", "same1"]
    assert {result.result(60) for result in results} == {"same1"}
    assert predictor.asked.empty()


def test_an_abandoned_request_asks_no_more():
    predictor = Predictor()
    with predictor.queue.waiting_for(predictor.job("left", 3)):
        assert predictor.next() == "left0"
    predictor.start("kept", 4)
    predictor.gates["left0"].set()
    assert predictor.answer(4) == ["kept0", "kept1", "kept2", "kept3"]


def test_short_requests_go_first_but_starve_none():
    predictor = Predictor()
    predictor.start("long", 100)
    assert predictor.next() == "long0"
    for name, size in (("middling", 50), ("a", 1), ("b", 1)):
        predictor.start(name, size)
    predictor.gates["long0"].set()
    assert predictor.answer(6) == ["long1", "a0", "long2", "b0", "long3", "middling0"]


def test_a_prediction_does_not_wait_for_a_picture():
    predictor = Predictor()
    predictor.start("picture", 2, ["embed", "flatten"])
    assert [*predictor.answer(1), predictor.next()] == ["picture0", "picture1"]
    result = predictor.start("rows", 1)
    predictor.answer(1)
    assert result.result(60) == "rows0"


CELLS = st.one_of(st.integers(), st.none(), st.sampled_from(["],", '"},', "]]],", "é\\"]))
ROWS = st.recursive(
    st.lists(CELLS, max_size=3) | st.dictionaries(st.sampled_from(["a", "},"]), CELLS),
    lambda inner: st.lists(inner, max_size=3),
)


@given(st.lists(ROWS, min_size=1, max_size=40), st.sampled_from([None, 1]), st.booleans())
def test_batches_hold_the_rows_that_were_sent(rows, indent, task_first):
    fields = [("rows", rows), ("task", "]},")][:: -1 if task_first else 1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_rows, "BATCH_CHARACTERS", 16)
        batches, other = json_rows.read(json.dumps(dict(fields), indent=indent).encode())
    assert [row for batch in batches for row in json.loads(batch.json)] == rows
    assert (sum(batch.rows for batch in batches), other.task) == (len(rows), "]},")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("[[1]]", 'send {"rows"'),
        ("{}", 'send {"rows"'),
        ('{"rows": []}', "it is empty"),
        ('{"rows": 3}', "rows"),
        ('{"rows": [[1]], "taks": "a"}', "did you mean 'task'"),
        ('{"rows": [[1]], "rows": [[2]]}', "given twice"),
        ('{"rows": [[1]]} {}', "Extra data"),
        ('{"rows": [[1], [2}', "char 17"),
        ('{"rows": [[1], [2]', "not valid JSON"),
        ('{"rows": [' + "[1]," * 20_000 + "]}", "not valid JSON"),
        ('{"rows": ' + "[" * 100_000, "too deeply"),
        ('{"rows": ["picture.png"]}', "each row is a list"),
    ],
    ids=lambda text: text[:30],
)
def test_a_malformed_body_is_refused_with_its_cause(body, words):
    with pytest.raises(Invalid) as refusal:
        json_rows.read(body.encode())
    assert words in str(refusal.value)


def test_one_endless_row_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "ROW_CHARACTERS", 2**17)
    with pytest.raises(TooLarge, match="a row is longer"):
        json_rows.read(json.dumps({"rows": [[1] * 2**17]}).encode())


@pytest.fixture
def tuned(server):
    spec = {"data": {"dataset": "two-gaussians"}, "budget": {"trials": 1}, "baselines": False}
    return server.run(trainer="mtuda-rls", **spec)


def test_many_rows_are_answered_in_order_and_a_bad_one_is_named(server, tuned):
    path, rows = f"/experiments/{tuned}/predict", [[-3, -3], [3, 3], [3, 3]]
    few = server.post(path, {"rows": rows})["predictions"]
    assert len(set(few)) == 2
    assert server.post(path, {"rows": rows * 9000})["predictions"] == few * 9000
    refused = server.http.post(path, json={"rows": [*rows * 9000, [1e300, 0]]})
    assert refused.status_code == 422 and "row 27000," in refused.text


def test_a_damaged_model_file_is_named_and_never_served(server, tuned):
    base, body = f"/experiments/{tuned}", {"rows": [[0, 0]]}
    whole, answer = server.http.get(f"{base}/model").content, server.post(f"{base}/predict", body)
    files = (server.home / "experiments" / tuned).rglob("*model.zip")
    files, middle = [file for file in files if file.read_bytes() == whole], len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    damage = [("empty", b""), ("damaged", whole[:middle]), ("damaged", flipped), ("missing", None)]
    for fault, left in damage:
        for file in files:
            file.unlink() if left is None else file.write_bytes(left)
        gets = [server.http.get(f"{base}/{route}") for route in ("model", "embedding")]
        for reply in (*gets, server.http.post(f"{base}/predict", json=body)):
            assert reply.status_code == 409 and f"model.zip is {fault}" in reply.text
    for file in files:
        file.touch(0o600)
        file.write_bytes(whole)
    assert server.post(f"{base}/predict", body) == answer


@pytest.mark.parametrize(
    "data", [{"dataset": "two-gaussians"}, {"dataset": "mini-digits", "pairs": "all"}], ids=str
)
def test_the_example_for_predict_runs(server, data):
    sizes = {"train_size": 30}
    key = server.run(
        trainer="nearest-neighbor", data=data | sizes, baselines=False, budget={"trials": 1}
    )
    example = server.get(f"/experiments/{key}/predict/example")
    assert len(server.post(f"/experiments/{key}/predict", example)["predictions"]) == 1
