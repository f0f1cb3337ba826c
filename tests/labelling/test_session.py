import http.client
import json
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest

import sparring
from sparring.data import load
from sparring.labelling import session as sessions
from sparring.labelling.session import Session
from sparring.labelling.store import Store


@pytest.fixture(autouse=True)
def no_map(monkeypatch):
    monkeypatch.setattr(sessions, "_map_places", lambda space: np.zeros((len(space), 2)))


def session_on(model, data, path):
    return Session(model, load(data, spec=model.spec), sparring.embed(model, data), Store(path))


def answer(session, count, label_of):
    shown = []
    for _ in range(count):
        shown.append(sample := session.state()["next"][0])
        session.label([(sample["row"], "", label_of(sample))])
    return shown


def test_accuracy_rests_on_random_checks_and_copies_do_not_raise_it(rng, tmp_path):
    x = np.float32(rng.normal(size=(150, 2, 24))).repeat(2, 0)
    session = session_on(sparring.pretrain(x, steps=0), x, tmp_path / "labels.csv")
    arbitrary = rng.choice(list("abcd"), 150).repeat(2)
    shown = answer(session, 20, lambda sample: arbitrary[sample["row"]])
    assert [place for place, sample in enumerate(shown) if sample["check"]] == [11, 15, 19]
    session.think()
    assert session.accuracy is None
    session.label([(row, "", arbitrary[row]) for row in range(300)])
    session.think()
    assert session.accuracy.checks == 300 and session.accuracy.low - 5 < 25 < session.accuracy.high + 5


def test_what_was_labelled_with_a_check_does_not_vouch_for_it(rng, tmp_path):
    x = np.float32(rng.normal(size=(30, 2, 24)).repeat(8, 0) + rng.normal(0, 0.2, (240, 2, 24)))
    session = session_on(sparring.pretrain(x, steps=0), x, tmp_path / "labels.csv")
    for first in range(0, 240, 8):
        name = str(rng.choice(list("abcd")))
        session.label([(row, "", name) for row in range(first, first + 8)], like=first)
    session.think()
    assert session.accuracy.value < 55


def test_recordings_are_held_out_and_nothing_shown_overlaps(logs, tmp_path):
    session = session_on(sparring.load(logs[0]), logs[1], tmp_path / "labels.csv")
    timeline = session.chooser.timeline
    rows = [each["row"] for each in answer(session, 40, lambda s: f"{(timeline.starts[s['row']] + 1.28) // 12.8 % 2}")]
    rows += [each["row"] for each in session.alike(rows[0])[1:]]
    assert all(len(np.intersect1d(timeline.overlapping(row), rows)) == 1 for row in rows)
    session.think()
    assert session.accuracy.new_groups and session.accuracy.value > 60


def test_rows_that_suggest_wrote_come_first_and_other_forms_are_copied(pictures, tmp_path):
    listed = sparring.suggest(*pictures, tmp_path / "picks.csv", count=3)["id"].tolist()
    session = session_on(sparring.load(pictures[0]), pictures[1], tmp_path / "picks.csv")
    assert [sample["id"] for sample in session.state()["next"][:3]] == listed
    (old := tmp_path / "old.csv").write_text("image,category\nred00,red\nblue01,blue\n")
    with pytest.raises(sparring.SparringError, match="--start-from"):
        sparring.label(*pictures, old, no_browser=True)
    sparring.label(*pictures, tmp_path / "new.csv", start_from=old, no_browser=True, wait=False).close()
    assert dict(pd.read_csv(tmp_path / "new.csv").to_numpy()) == {"red00.png": "red", "blue01.png": "blue"}
    assert sparring.load(tmp_path / "new-classifier").classes == ["blue", "red"]


def test_the_same_command_goes_on_from_a_file_among_partly_labelled_logs(logs, tmp_path):
    (data := tmp_path / "data").mkdir()
    pd.read_csv(logs[1] / "0.csv").assign(doing=["rest"] * 256 + [None] * 2304).to_csv(data / "0.csv", index=False)
    own, options = sparring.check(data, label_column="doing")["labels"]["rest"], {"no_browser": True, "wait": False}
    for count in (1, 2):
        with sparring.label(logs[0], data, data / "labels.csv", label_column="doing", **options) as page:
            answer(page.session, 1, lambda _: "Rest")
        assert sparring.check(data, labels=data / "labels.csv")["labels"] == {"rest": own + count}
    assert [page.session.add_class(name) for name in ("A", "a", "REST")] == ["A", "a", "rest"]


def test_only_its_own_page_is_served(pictures, tmp_path):
    with sparring.label(*pictures, tmp_path / "labels.csv", no_browser=True, wait=False) as page:
        address = urlsplit(page.url)

        def status(path, content=None, **headers):
            connection = http.client.HTTPConnection(address.hostname, address.port)
            headers = {"Content-Type": "application/json"} | {k.replace("_", "-"): v for k, v in headers.items()}
            connection.request("POST" if content else "GET", path, content and json.dumps(content), headers)
            code = connection.getresponse().status
            connection.close()
            return code

        own, change = address.path, {"changes": [{"row": 0, "was": "", "label": "x"}]}
        assert page._server.socket.getsockname()[0] == "127.0.0.1"
        assert [status(own + each) for each in ("", "state", "large/59", "page/page.js")] == [200] * 4
        assert {status(path) for path in ("/", "/state", "/wrong/state", own[:-2] + "/large/0")} == {403}
        assert {status(own + each) for each in ("large/60", "large/-1", "sound/0", "page/../server.py")} == {404}
        assert status(own + "state", Host="elsewhere.example") == 400
        assert status(own + "large/0", Sec_Fetch_Site="cross-site") == 403
        assert status(own + "labels", change, Origin="http://elsewhere.example") == 403
        assert status(own + "labels", change, Content_Type="text/plain") == 415
        assert status(own + "labels", {"changes": [{"row": 0}]}) == 400
        assert {status(own + "classes", {"name": name}) for name in ("n/a", " ", "-1", "a;b")} == {409}
        assert page.session.store.labels == {}
        with pytest.raises(sparring.SparringError, match="another --port"):
            sparring.label(*pictures, tmp_path / "other.csv", port=address.port)
