import csv

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sparring import SparringError
from sparring.data.values import as_text
from sparring.labelling.store import Change, Store


@pytest.fixture
def path(tmp_path):
    return tmp_path / "labels.csv"


def give(store, **labels):
    return [made for name, label in labels.items() for made in store.change([Change(name, "", label)])]


def on_disk(path):
    return {row["id"]: row["label"] for row in csv.DictReader(path.read_text("utf-8").splitlines())}


def test_each_label_is_in_the_file_at_once_and_two_writers_keep_each_others(path):
    first, second = Store(path), Store(path)
    give(first, a="cat")
    assert on_disk(path) == {"a": "cat"}
    assert [change.id for change in give(second, a="dog", b="dog")] == ["b"]
    give(first, c="cat")
    assert on_disk(path) == {"a": "cat", "b": "dog", "c": "cat"}


def test_a_spreadsheets_columns_spelling_and_edits_are_kept(path):
    store = Store(path)
    give(store, a="cat", b="cat", c="cat", d="cat")
    path.write_bytes("Note;ID;Label\r\nsüß, nicht;a;Vögel\r\n=1+1;c;\r\n;d;cat\r\n;other;x\r\n".encode("cp1252"))
    give(store, e="dog")
    assert path.read_text("utf-8") == 'Note,ID,Label\n"süß, nicht",a,Vögel\n=1+1,c,\n,d,cat\n,other,x\n,e,dog\n'


@pytest.mark.parametrize("restarted", [False, True])
def test_a_save_from_an_older_copy_loses_nothing(path, restarted):
    path.write_text("id,label\na,\nb,\nc,\n")
    store = Store(path)
    give(store, a="cat")
    copy = path.read_text()
    give(store, b="dog", c="dog", d="dog", e="dog")
    store.change([Change("e", "dog", "")])
    for _ in range(2):
        path.write_text(copy.replace("cat", "lynx").replace("c,", "c,fox"))
        (store := Store(path) if restarted else store).refresh()
        assert on_disk(path) == {"a": "lynx", "b": "dog", "c": "fox", "d": "dog"}


def test_a_save_that_is_half_done_is_waited_for(path, monkeypatch):
    store = Store(path)
    give(store, a="cat")
    with path.open("w") as saving:
        monkeypatch.setattr("time.sleep", lambda _: saving.tell() or print("id,label\na,lynx", file=saving, flush=True))
        store.refresh()
    assert on_disk(path) == store.labels == {"a": "lynx"}


def test_removing_the_file_starts_again(path):
    give(Store(path), a="cat")
    path.unlink()
    assert Store(path).labels == {}


def test_a_file_that_is_no_longer_ours_is_left_alone(path):
    store = Store(path)
    path.write_text("time,x\n1,2\n")
    with pytest.raises(SparringError, match="needs the columns id and label"):
        give(store, a="cat")
    assert path.read_text() == "time,x\n1,2\n"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text("=+-@'\",|a é猫<", min_size=1, max_size=6).map(as_text).filter(bool), min_size=1, max_size=3))
def test_any_name_comes_back_and_is_no_formula(path, names):
    path.unlink(missing_ok=True)
    wanted = {f"{name}{place}.png": name for place, name in enumerate(names)}
    give(Store(path), **wanted)
    assert Store(path).labels == wanted
    assert not any(cell.startswith(tuple("=+-@")) for row in on_disk(path).items() for cell in row)
