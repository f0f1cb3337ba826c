import csv
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparring
from sparring import SparringError
from sparring.data import load
from sparring.data.text.tokens import text_spec, tokenizer_of
from sparring.settings import Reading
from sparring.text.vocabulary import learned_spec

TEXTS = ['"Great", she said', "déjà vu; again", "NA", '"quoted all over" it is', 'it was 5" wide', "très bon café"]
LABELS = ["yes", "no", "no", "yes", "no", "yes"]
PLAIN = text_spec(None, 1)


def read(path, **options):
    samples = load(path, Reading(**options), spec=PLAIN)
    return samples.texts, samples.table()["label"].dropna().tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_a_table_as_spreadsheets_save_it(tmp_path, encoding, delimiter):
    with (tmp_path / "a.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [["Export"], [], [" Label", "TEXT "], *zip(LABELS, TEXTS, strict=True)]
        )
    assert read(tmp_path / "a.csv") == (TEXTS, LABELS)


def test_bare_quotes_in_a_tsv_swallow_nothing(tmp_path):
    texts = ['" an open quote', "plain", 'a closing one "', *TEXTS]
    (tmp_path / "a.tsv").write_text("sentence\tlabel\n" + "".join(f"{text}\t1\n" for text in texts), "utf-8")
    assert read(tmp_path / "a.tsv") == (texts, [1] * 9)


def test_a_quoted_line_break_stays_in_its_row(tmp_path):
    for name, delimiter in (("a.csv", ","), ("a.tsv", "\t")):
        pd.DataFrame({"body": ["one\ntwo", "three"], "class": ["a", "b"]}).to_csv(tmp_path / name, sep=delimiter)
        assert read(tmp_path / name) == (["one two", "three"], ["a", "b"])
    pd.DataFrame({"said": TEXTS, "label": LABELS}).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet", text_column="Said") == (TEXTS, LABELS)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_keep_their_numbers(tmp_path, ending):
    lines = ["text", "", "  ", unicodedata.normalize("NFD", " café\u2028crème "), "猫が好き", "x" * 50_000]
    (tmp_path / "train.en").write_bytes(ending.join(lines).encode())
    samples = load(tmp_path / "train.en", spec=PLAIN)
    assert samples.texts == ["text", "café crème", "猫が好き", "x" * 10_000]
    assert samples.table()["id"].tolist() == [f"train.en:{line}" for line in (1, 4, 5, 6)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("good film,1\nbad film,0\n", "names no text column"),
        ("text,label\ngood, fine film,1\n", "has more cells: good, fine film"),
        ('text,label\n"good,1\nbad,0\n', "quote is left open"),
        ("text,label\n", "no rows"),
        ("fine,praise\nwhy,question\nhm,other\n", "names no text column"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(SparringError, match=message):
        read(tmp_path / "a.csv")


def test_other_forms_of_a_labelled_file(tmp_path):
    table = pd.DataFrame({"review": range(6), "comment": TEXTS, "label": LABELS})
    table.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    table.to_csv(tmp_path / "a.txt", index=False)
    assert read(tmp_path / "a.jsonl") == read(tmp_path / "a.txt") == (TEXTS, LABELS)
    (tmp_path / "b.txt").write_text("Not good.\t0\nLovely.\t1\n")
    with pytest.raises(SparringError, match="add a header"):
        read(tmp_path / "b.txt")


def test_a_wordy_sensor_log_is_not_text(tmp_path, rng):
    log = pd.DataFrame(
        {"x": rng.integers(9, size=400), "open": rng.random(400) < 0.5, "activity": "walking up the stairs"}
    )
    log.to_csv(tmp_path / "log.txt", index=False)
    assert sparring.check(tmp_path / "log.txt")["kind"] == "series"


def test_check_knows_text_and_pretrain_says_where_to_go(tmp_path, reviews):
    pd.DataFrame({"review": reviews["x"], "label": reviews["y"]}).to_csv(tmp_path / "a.csv", index=False)
    found = sparring.check(tmp_path / "a.csv")
    assert (found["kind"], found["labels"]) == ("text", {"bad": 100, "good": 100})
    with pytest.raises(SparringError, match="text autoencoder"):
        sparring.pretrain(tmp_path / "a.csv")


@given(st.lists(st.text("ab 猫犬é<>s/", min_size=1, max_size=12).filter(str.strip), min_size=1, max_size=6))
def test_tokens_decode_to_the_text_in_any_script(texts):
    clean = [" ".join(text.split()) for text in texts]
    samples = load(texts, spec=learned_spec(clean, 4, 64))
    assert tokenizer_of(samples.spec).decode_batch(samples.batch(slice(None)).tolist()) == clean


def test_a_pandas_table_and_a_folder_of_json_lines(tmp_path):
    table = pd.DataFrame({"stars": [5, 1], "review": ["lovely food", "cold room"], "labels": ["good", "bad"]})
    table.to_json(tmp_path / "reviews.jsonl", orient="records", lines=True)
    for samples in (load(table, spec=text_spec(None, 1)), load(tmp_path)):
        assert samples.texts == ["lovely food", "cold room"] and samples.table()["label"].tolist() == ["good", "bad"]


def test_a_few_texts_get_the_tokens_that_they_have_among_all(caplog):
    texts = ["short", "a longer one", "é" * 40, *(f"line {number}" for number in range(20))]
    samples, rows = load(texts, spec=learned_spec(texts[:2], 300, 30)), np.array([2, 0, 1])
    few = samples.batch(rows), samples.lengths(rows)
    assert samples.lengths(np.arange(len(texts)))[rows].tolist() == few[1].tolist()
    assert (samples.batch(rows) == few[0]).all() and few[1][0] == 30 and "first 30 tokens" in caplog.text


def test_repetitive_texts_under_a_title_are_refused_with_the_flag_that_reads_them(tmp_path):
    rows = "".join(f"table {number} was served late,bad\n" for number in range(12))
    (path := tmp_path / "notes.csv").write_text("Weekly report,\n,\ntext,label\n" + rows)
    with pytest.raises(SparringError, match="give --kind text"):
        load(path)
    assert load(path, Reading(kind="text")).table()["label"].tolist() == ["bad"] * 12
