import json

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

from sparring.data import load
from sparring.errors import SparringError
from sparring.settings import Reading

SPANS = [("a.wav", 0.5, 1.0, "call"), ("a.wav", 2.0, 3.25, "song")]


def task(image, *answers):
    results = [{"result": [{"from_name": "q", "value": answer}]} for answer in answers]
    return {"id": 1, "data": {"image": image}, "annotations": results}


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "data").mkdir()
    for name in ("1.png", "2.png", "my cat.png"):
        Image.new("L", (4, 4)).save(tmp_path / "data" / name)
    return tmp_path / "data"


@pytest.fixture
def sounds(tmp_path, rng):
    (tmp_path / "data").mkdir()
    for name in ("a.wav", "b.wav"):
        soundfile.write(tmp_path / "data" / name, rng.normal(0, 0.1, 8000), 2000)
    return tmp_path / "data"


def labelled(data, name, text, **options):
    (data.parent / name).write_text(text if isinstance(text, str) else json.dumps(text), "utf-8")
    return load(data, Reading(labels=data.parent / name, **options))


def labels(samples):
    return [None if pd.isna(label) else label for label in samples.table()["label"]]


def spans(samples):
    return list(samples.spans()[["file", "start", "end", "label"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.csv", "photo,kind\n1.png,dog\nmy cat.png,cat\n"),
        ("l.csv", "filename, cat, dog\n1.png, 0, 1\nmy cat.png, 1, 0\n"),
        ("l.csv", "filename,cat,dog\n1.png,,1e0\nmy cat.png,1,0\nTotal,7,9\n"),
        ("l.csv", ",file,label\n0,D:\\old\\1.PNG,dog\n1,D:\\old\\my cat.png,cat\n"),
        ("l.csv", "url,label\nhttps://example.org/1.png?x=1,dog\nhttps://example.org/my%20cat.png,cat\n"),
        ("l.csv", "id,choice,image\n2,dog,/data/upload/1/0a1b2c3d-1.png\n1,cat,/data/upload/1/ffffffff-my_cat.png\n"),
        ("l.jsonl", '{"file_name": "1.png", "label": "dog"}\n\n{"file_name": "my cat.png", "label": ["cat"]}\n'),
        ("l.json", {"1.png": "dog", "my cat.png": "cat"}),
        ("l.json", {"files": [{"path": "1.png", "label": {"label": "dog"}}, {"path": "my cat", "label": "cat"}]}),
        (
            "l.json",
            [
                task("/data/local-files/?d=data/1.png", {"choices": ["cat"]}, {"choices": ["dog"]}),
                task("/data/local-files/?d=data/2.png"),
                task("/data/local-files/?d=data/my%20cat.png", {"choices": ["cat"]}),
            ],
        ),
    ],
)
def test_tables_of_labelling_tools(photos, name, text):
    assert labels(labelled(photos, name, text)) == ["dog", None, "cat"]


@pytest.mark.parametrize(
    "text",
    [
        "file,dog,rain\n1.png,1,1\n2.png,0,1\n",
        'image,choice\n1.png,"{""choices"": [""dog"", ""rain""]}"\n2.png,rain\n',
    ],
)
def test_several_tags(photos, text):
    assert labels(labelled(photos, "l.csv", text))[:2] == ["dog;rain", "rain"]


def test_flags_choose_among_columns(photos):
    text = "before,after,kind,colour\n1.png,2.png,dog,red\n"
    with pytest.raises(SparringError, match="--file-column"):
        labelled(photos, "l.csv", text, label_column="kind")
    with pytest.raises(SparringError, match="kind, colour with --label-column"):
        labelled(photos, "l.csv", text, file_column="after")
    assert labels(labelled(photos, "l.csv", text, file_column="after", label_column="kind")) == [None, "dog", None]


@pytest.mark.parametrize("text", ["id,label\n", "id,label\n1.png,\n"])
def test_a_table_that_is_not_filled_in_labels_nothing(photos, text):
    assert labels(labelled(photos, "l.csv", text)) == [None] * 3


def test_metadata_labels_the_files_of_its_own_folder_but_captions_do_not(tmp_path):
    for split, label in (("test", "cat"), ("train", "dog")):
        (tmp_path / split).mkdir()
        Image.new("L", (4, 4)).save(tmp_path / split / "0.png")
        (tmp_path / split / "metadata.csv").write_text(f"file_name,label\n0.png,{label}\n")
    assert labels(load(tmp_path)) == ["cat", "dog"]
    (tmp_path / "test/metadata.csv").write_text("file_name,text\n0.png,a cat on a mat\n")
    assert labels(load(tmp_path)) == [None, "dog"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.csv", "file,start,end,label\na.wav,0.5,1,call\na.wav,2,3.25,song\n"),
        ("l.csv", "Label;Onset;Offset;Filename\ncall;0,5;1,0;a.wav\nsong;2,0;3,25;a.wav\n"),
        ("l.csv", "file,start_ms,duration_ms,label\na,500,500,call\na,2000,1250,song\n"),
        ("l.csv", "file,start_sample,end_sample,label\na,1000,2000,call\na,4000,6500,song\n"),
        ("l.csv", "file,from,to,label\na,0:00.5,0:01,call\na,00:00:02,00:00:03.25,song\n"),
        ("l.txt", "a.wav\t0.5\t1.0\tcall\na.wav\t2.0\t3.25\tsong\n"),
        ("a.txt", "0.500000\t1.000000\tcall\n\\\t200.0\t900.0\n2.000000\t3.250000\tsong\n"),
        (
            "a.Table.1.selections.txt",
            "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tSpecies\n"
            "1\tWaveform 1\t1\t0.5\t1\t0\tcall\n1\tSpectrogram 1\t1\t0.5\t1\t0\tcall\n"
            "2\tWaveform 1\t1\t2\t3.25\t0\tsong\n",
        ),
        (
            "all.selections.txt",
            "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tAnnotation\n"
            "1\t4.5\t5\ta.wav\t0.5\tcall\n2\t6\t7.25\ta.wav\t2\tsong\n",
        ),
        (
            "l.json",
            [
                {
                    "data": {"audio": "/data/upload/3/12345678-a.wav"},
                    "annotations": [
                        {"result": [{"value": {"start": s, "end": e, "labels": [name]}} for _, s, e, name in SPANS]}
                    ],
                }
            ],
        ),
    ],
)
def test_spans_as_tools_write_them(sounds, name, text):
    assert spans(labelled(sounds, name, text)) == SPANS


def test_a_span_labels_its_windows_and_not_the_file(sounds):
    samples = labelled(sounds, "l.csv", "file,start,end,label\na.wav,0,2,hum\na.wav,3.1,3.2,tick\n", window=1, hop=1)
    assert labels(samples) == ["hum", "hum", None, "tick", None, None, None, None]


def test_a_folder_of_tracks(sounds):
    (sounds / "a.txt").write_text("0.5\t1\tcall\n")
    (sounds / "b.txt").write_text("1\t2\tsong\n")
    assert spans(load(sounds, Reading(labels=sounds))) == [("a.wav", 0.5, 1, "call"), ("b.wav", 1, 2, "song")]
    assert labels(load(sounds)) == [None, None]


def test_the_place_that_a_clip_was_cut_from_is_no_span(sounds):
    samples = labelled(sounds, "l.csv", "name,start,end,class\na.wav,58.5,62.5,dog\nb.wav,2,6,horn\n")
    assert labels(samples) == ["dog", "horn"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,start,end,label\na.wav,500,1000,call\n", "outside their recordings.*start_ms"),
        ("file,start,end,label\na.wav,2,1,call\n", "start 2 and end 1 is no span"),
        ("start,end,label\n1,2,call\n", "which of 2 recordings"),
        ("file,start,end,label\nc.wav,1,2,call\n", "lists c.wav"),
        ("file,debut,fin,label\na.wav,0.5,1,call\n", "--span-columns debut,fin"),
    ],
)
def test_unclear_spans_are_refused(sounds, text, cause):
    with pytest.raises(SparringError, match=cause):
        labelled(sounds, "l.csv", text)


def test_span_columns_settle_it(sounds):
    text = "file,debut,fin,label\na.wav,0.5,1,call\n"
    assert spans(labelled(sounds, "l.csv", text, span_columns="debut,fin")) == SPANS[:1]
    assert labels(labelled(sounds, "l.csv", text, span_columns="none")) == ["call", None]


def test_window_ids_label_those_windows_alone(sounds):
    text = "id,label,file,start,end\na.wav@0.500-1.500,call,a.wav,0.5,1.5\nb.wav@1.000-2.000,,b.wav,1,2\n"
    table = labelled(sounds, "l.csv", text).table()
    assert len(table) == 14 and table.dropna(subset="label")["id"].tolist() == ["a.wav@0.500-1.500"]
    finer = labelled(sounds, "l.csv", text, window=0.5, hop=0.5).table()
    assert finer.dropna(subset="label")["start"].tolist() == [0.5, 1]


@pytest.mark.parametrize(
    "times",
    [
        "10,20",
        "1700000010,1700000020",
        "1700000010000,1700000020000",
        "2023-11-14 22:13:30,2023-11-14 22:13:40",
        "22:13:30,22:13:40",
        "14/11/2023 22:13:30,14/11/2023 22:13:40",
        "45244.9260416667,45244.9261574074",
    ],
)
def test_spans_find_a_dated_logs_clock(tmp_path, rng, times):
    log = pd.DataFrame({"time": 1.7e9 + np.arange(600) / 20, "x": rng.normal(size=600)})
    log.to_csv(tmp_path / "log.csv", index=False)
    samples = labelled(tmp_path / "log.csv", "l.csv", f"start,end,label\n{times},walk\n")
    assert spans(samples) == [("log.csv", 1.7e9 + 10, 1.7e9 + 20, "walk")]


def test_a_column_of_people_is_the_group_unless_it_is_the_class(photos):
    text = "file,subject,kind\n1.png,ann,dog\n2.png,ann,cat\nmy cat.png,bob,cat\n"
    table = labelled(photos, "l.csv", text).table()
    assert (table["label"].tolist(), table["group"].tolist()) == (["dog", "cat", "cat"], ["ann", "ann", "bob"])
    assert labelled(photos, "l.csv", text, label_column="subject").table()["group"].nunique() == 3


def dots(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4), len(name)).save(folder / name)
    return folder


@pytest.mark.parametrize("form", ["npz", "mapping", "parquet", "metadata"])
def test_a_model_reads_the_columns_of_labels_and_groups_that_it_was_given(tmp_path, form):
    columns = {"label": [0, 1, 2, 3], "coarse": [1, 1, 0, 0], "site": ["p", "q", "p", "q"]}
    arrays, names = {"x": np.random.default_rng(0).normal(size=(4, 2, 16)), **columns}, [f"{n}.png" for n in "abcd"]
    source = {"mapping": arrays, "metadata": dots(tmp_path / "pictures", *names)}.get(form, tmp_path / f"data.{form}")
    if form == "npz":
        np.savez(source, **arrays)
    elif form == "parquet":
        images = [(tmp_path / "pictures" / name).read_bytes() for name in names]
        pd.DataFrame({"image": images, **columns}).to_parquet(source)
    elif form == "metadata":
        pd.DataFrame({"file_name": names, **columns}).to_csv(source / "metadata.csv", index=False)
    table = load(source, spec=load(source, Reading(label_column="coarse", group_column="site")).spec).table()
    assert table["label"].tolist() == columns["coarse"]
    assert table["group"].tolist() == columns["site"]


def test_a_model_uses_its_label_pattern_where_it_fits(tmp_path):
    spec = load(dots(tmp_path / "a", "cat.1.png", "dog.1.png"), Reading(label_pattern=r"^([a-z]+)\.")).spec
    for folder, names in {"b": ["cat.2.png", "dog.2.png"], "c": ["cat/img.png", "dog/img.png"]}.items():
        assert load(dots(tmp_path / folder, *names), spec=spec).table()["label"].tolist() == ["cat", "dog"]


def test_only_folders_named_by_numbers_are_quantities(tmp_path):
    assert load(dots(tmp_path / "a", "monday/1.png", "tuesday/1.png"), task="number").task is None
    assert load(dots(tmp_path / "b", "1.5/1.png", "2/1.png"), task="number").table()["label"].tolist() == [1.5, 2]
