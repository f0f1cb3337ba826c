"""The forms in which devices and people write one recording."""

import json

import numpy as np
import pandas as pd
import pytest

import sparring
from sparring.cli import main
from sparring.data import load
from sparring.data import tables as table_files
from sparring.data.sensors import parts, stretches
from sparring.errors import SparringError
from sparring.settings import Reading

ALL = slice(None)
EPOCH = 1_713_002_400  # 2024-04-13 10:00 UTC
ROWS = 256
VALUES = (np.random.default_rng(0).normal(size=(ROWS, 2)) * (1, 900)).round(2)


def lines(row, head="", count=ROWS):
    return head + "".join(row(i, *VALUES[i]) + "\n" for i in range(count))


def read(tmp_path, text, name="log.csv", spec=None, **flags):
    (tmp_path / name).write_text(text, "utf-8")
    return load(tmp_path / name, Reading(window=ROWS, **flags), spec=spec)


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def at(i, form, step=0.02):
    return pd.Timestamp(round((EPOCH + i * step) * 1000), unit="ms").strftime(form)


def plain(i, x, y):
    return f"{x},{y}"


def timed(i, x, y):
    return f"{i / 50},{x},{y}"


FORMS = {
    "rate as a setting": lines(plain, "Device,A1\nSample rate,50\nLow-pass filter,20 Hz\nx,y\n"),
    "rate in a title": lines(plain, "Recorded at 50 Hz\nx,y\n"),
    "period in a comment": lines(plain, "# interval (ms): 20\n# x,y\n"),
    "period in a column": lines(lambda i, x, y: f"{i},{x},{y}", "X,a,b,Increment\nSequence,Volt,Volt,2e-2\n"),
    "start and rate as rows": lines(plain, f"{EPOCH},{EPOCH}\n50,50\n"),
    "settings as wide as the data": lines(timed, "Gain =,1,2\nScale =,3,4\n" * 9 + "Time (s),V,V\n"),
    "an earlier table": lines(timed, "Kind,mean,max\n" + "REST,1.5,2.5\n" * 90 + "\ntime,x,y\n"),
    "two header rows": lines(timed, "time,left,right\n,acc,acc\n"),
    "unit in a row": lines(lambda i, x, y: f"{i * 20},{x},{y}", "time,x,y\nms,g,g\n"),
    "header again": lines(lambda i, x, y: "time,x,y\n" * (i == 99) + timed(i, x, y), "time,x,y\n"),
    "message among rows": lines(lambda i, x, y: "sensor reset\n" * (i == 99) + timed(i, x, y), "boot ok\ntime,x,y\n"),
    "cut last line": lines(lambda i, x, y: timed(i, x, y) + ",ok", "time,x,y,note\n") + "5.1",
    "totals": lines(lambda i, x, y: f"{i},{x},{y}", "50 Hz\nn,x,y\n") + "Total,5,6\n",
    "rows that end early": lines(lambda i, x, y: timed(i, x, y) + ",tap" * (i % 90 == 9), "time,x,y,note\n"),
    "thousands": lines(lambda i, x, y: f'{i / 50},{x},"{y:,.2f}"', "time,x,y\n"),
    "decimal commas": lines(lambda i, x, y: ";".join(map(german, (i / 50, x, y))), "Zeit;x;y\n"),
    "commas and spaces": lines(lambda i, x, y: timed(i, x, y).replace(",", "  ").replace(".", ","), "t x y\n"),
    "units in cells": lines(lambda i, x, y: f"{i / 50},{x} °C,{y}%", "time,x,y\n"),
    "serial monitor": lines(lambda i, x, y: at(i, "%H:%M:%S.%f")[:-3] + f" -> {x}\t{y}"),
    "named values": lines(lambda i, x, y: f"t_ms={i * 20} X: {x} Y: {y}", "starting\n"),
    "counter, id and flag": lines(
        lambda i, x, y: f"{i % 64},{timed(i, x, y)},{i * 7919:x}z,{i // 99 % 2}", "n,time,x,y,u,on\n"
    ),
    "names that only sound like time": lines(timed, "time,temps,Sample\n"),
    "tags in every row": lines(lambda i, x, y: timed(i, x, y) + ",dog;rain", "time,x,y,tags\n"),
    "printed lists": lines(lambda i, x, y: f"[{i / 50}, {x}, {y}]"),
    "numbered names": lines(timed, "time,1,2\n"),
    "names among other rows": lines(
        timed, "TOA5,CR1000,1234,a.CR1,Table1,x\nTIMESTAMP,A,B\nTS,Volts,Deg C\n,Smp,Avg\n"
    ),
    "milliseconds apart": lines(lambda i, x, y: f"{at(i, '%X')},{i % 50 * 20},{x},{y}", "time,ms,x,y\n"),
    "durations": lines(lambda i, x, y: f"{pd.Timedelta(i * 20, 'ms')},{x},{y}", "time,x,y\n"),
    "any name for a clock": lines(timed, "X_Value,x,y\n"),
}
DATED = {
    "zone name": lambda i: at(i + 360_000, "%Y-%m-%d %H:%M:%S.%f CEST"),
    "offset": lambda i: at(i - 900_000, "%a %b %d %Y %H:%M:%S.%f GMT-0500"),
    "year last": lambda i: at(i, "%a %b %d %H:%M:%S.%f UTC %Y"),
    "twelve hours": lambda i: at(i, "%m/%d/%y %I:%M:%S.%f %p"),
    "month name": lambda i: at(i, "%d-%b-%Y %H:%M:%S.%f"),
    "compact": lambda i: at(i, "%Y%m%d_%H%M%S.%f"),
    "spreadsheet": lambda i: f"{25_569 + (EPOCH + i / 50) / 86_400:.10f}",
}
FORMS |= {
    name: lines(lambda i, x, y, stamp=stamp: f"{stamp(i)},{x},{y}", "when,x,y\n") for name, stamp in DATED.items()
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_window(tmp_path, form):
    samples = read(tmp_path, FORMS[form])
    assert samples.spec.rate == 50
    np.testing.assert_array_equal(samples.batch(ALL), [VALUES.T.astype(np.float32)])
    if form in DATED:
        assert str(samples.table()["start_date"][0]).startswith("2024-04-13 10:00:00")


def test_json_lines_and_a_workbook(tmp_path):
    rows = [json.dumps({"ts": EPOCH * 1000 + 20 * i, "acc": {"x": x, "y": y}}) for i, (x, y) in enumerate(VALUES)]
    from_json = read(tmp_path, "\n".join(rows), "log.jsonl")
    assert from_json.spec.channels == ("acc.x", "acc.y")
    frame = pd.DataFrame(VALUES, pd.date_range("2024-04-13", periods=ROWS, freq="20ms"), ["x", "y"])
    with pd.ExcelWriter(tmp_path / "log.xlsx") as book:
        for name, sheet in {"notes": frame[:1], "first": frame, "second": -frame}.items():
            sheet.to_excel(book, sheet_name=name)
    with pytest.raises(SparringError, match="--sheet with one of first, second"):
        load(tmp_path / "log.xlsx")
    for samples in (from_json, load(tmp_path / "log.xlsx", Reading(sheet="first", window=ROWS))):
        np.testing.assert_array_equal(samples.batch(ALL), [VALUES.T.astype(np.float32)])


@pytest.mark.parametrize(
    ("row", "flag", "answer", "rate"),
    [
        (lambda i, x, y: f"{i};{x};{y}", "time_unit", "ms", 1000),
        (lambda i, x, y: f"{i * 10};{x};{y}", "time_unit", "s", 0.1),
        (lambda i, x, y: f"03/04/2024 {at(i, '%H:%M:%S', 1)};{x};{y}", "date_order", "day-first", 1),
        (lambda i, x, y: f"{EPOCH + i};1,{100 + i * i % 900};{i * i % 7}", "decimal", "point", 1),
    ],
)
def test_a_doubt_names_the_flag_and_the_model_keeps_the_answer(tmp_path, row, flag, answer, rate):
    text = lines(row, "time;x;y\n")
    with pytest.raises(SparringError, match=f"--{flag.replace('_', '-')} {answer}"):
        read(tmp_path, text)
    first = read(tmp_path, text, **{flag: answer})
    again = load(tmp_path / "log.csv", spec=type(first.spec).from_json(json.loads(json.dumps(first.spec.to_json()))))
    assert first.spec.rate == rate and again.fingerprint == first.fingerprint
    assert again.table().equals(first.table())


def test_one_file_settles_the_dates_of_another(tmp_path):
    for name, date in {"a": "04/03/2024", "b": "04/13/2024"}.items():
        (tmp_path / f"{name}.csv").write_text(
            lines(lambda i, x, y, date=date: f"{at(i, '%X', 1)},{x},{date}", "t,x,d\n")
        )
    assert set(load(tmp_path).table()["start_date"].dt.strftime("%b %d")) == {"Apr 03", "Apr 13"}


def test_flags_overrule_every_guess_and_check_writes_them(tmp_path, capsys):
    path, config = tmp_path / "log.txt", tmp_path / "reading.toml"
    path.write_text(lines(lambda i, x, y: f"{i}!{i / 7}!{x}!{y}", "a!b!c!d\nn!time!x!y\n"))
    flags = {"delimiter": "!", "header_row": 1, "time_column": "a", "time_unit": "ms", "channels": "d,c"}
    found = sparring.check(path, config, **flags)
    assert (found["rate"], found["channels"]) == (1000, ["d", "c"])
    main(["check", str(path), "--config", str(config), "--json"])
    assert json.loads(capsys.readouterr().out)["channels"] == ["d", "c"]
    untimed = sparring.check(path, delimiter="!", time_column="none", rate=8, ignore_columns="x")
    assert (untimed["rate"], untimed["channels"]) == (8, ["y"])
    with pytest.raises(SparringError, match="--size is a whole number from 1 to"):
        sparring.check(path, size=100_000)


@pytest.mark.parametrize(("packet", "jitter"), [(2, 0.004), (12, 0.01), (120, 0.03)])
def test_rows_stamped_as_packets_arrive_keep_their_values(tmp_path, rng, packet, jitter):
    rows = np.arange(4800)
    arrivals = (rows // packet + 1) * packet / 250 + rng.uniform(0, jitter, len(rows))[rows // packet]
    frame = pd.DataFrame({"time": (arrivals + rows % packet * 2e-4).round(3), "x": rng.normal(size=len(rows)).round(3)})
    frame.to_csv(tmp_path / "log.csv", index=False)
    samples = load(tmp_path, Reading(window=480, hop=480))
    assert samples.spec.rate == 250
    np.testing.assert_array_equal(samples.batch(ALL).ravel(), frame["x"].astype(np.float32))
    if packet == 120:  # a lost packet is a gap, and does not stretch the time
        frame.drop(range(2400, 2520)).to_csv(tmp_path / "log.csv", index=False)
        assert load(tmp_path, spec=samples.spec).table()["start"][5] == pytest.approx(0.48 + 2520 / 250, abs=0.03)


def test_a_logger_that_sleeps_between_bursts_keeps_its_own_rate(tmp_path):
    (tmp_path / "log.csv").write_text(lines(lambda i, x, y: f"{i // 32 * 60 + i % 32 / 50},{x}", "time,x\n"))
    samples = load(tmp_path)
    assert (samples.spec.rate, samples.table()["start"].tolist()) == (50, list(range(0, 480, 60)))


@pytest.mark.parametrize("step", ["1min", "10min", "1h"])
def test_the_repeated_hour_of_autumn_loses_no_row(tmp_path, step):
    start = pd.Timestamp("2024-10-27 01:00", tz="UTC") - 100 * pd.Timedelta(step)
    local = pd.date_range(start, periods=ROWS, freq=step).tz_convert("Europe/Berlin").tz_localize(None)
    pd.DataFrame({"time": local, "x": VALUES[:, 0]}).to_csv(tmp_path / "log.csv", index=False)
    samples = load(tmp_path, Reading(window=32, hop=32))
    np.testing.assert_array_equal(samples.batch(ALL).ravel(), VALUES[:, 0].astype(np.float32))
    assert samples.table()["start_date"].tolist() == local[::32].tolist()


def test_sensors_merge_whatever_else_their_names_say(tmp_path):
    def save(name, rate, start, columns="x,y"):
        rows = [f"{EPOCH + start + i / rate},{np.sin(i)},{-i // 3}" for i in range(round(8 * rate))]
        (tmp_path / name).write_text("\n".join([f"time,{columns}", *rows]))

    for take, start in {"lift": 0, "row": 60}.items():
        save(f"{take}_phone_{start}_Accelerometer_12.5Hz.csv", 12.5, start)
        save(f"{take}_watch_{start + 1}_Gyroscope_25Hz.csv", 25, start)
    found = sparring.check(tmp_path, channels="x")
    assert (found["channels"], found["groups"]) == (["accelerometer: x", "gyroscope: x"], 2)
    for path in tmp_path.glob("row*"):
        path.unlink()
    save("Thermometer.csv", 1, 3, "skin,charge")  # slow and late, yet it cuts nothing off
    samples = load(tmp_path)
    assert samples.spec.channels[0] == "skin" and samples.table()["start"][0] == EPOCH


def test_a_series_a_row(tmp_path, rng):
    x = np.sin(np.arange(40) / 4 + rng.uniform(0, 7, (12, 1))).round(3)
    np.savetxt(tmp_path / "a.tsv", np.c_[np.arange(12) % 2 + 1, x], "%g", "\t")
    samples = load(tmp_path)
    np.testing.assert_array_equal(samples.batch(ALL)[:, 0], x.astype(np.float32))
    assert samples.table()["label"].tolist() == [1, 2] * 6
    np.savetxt(tmp_path / "a.tsv", rng.normal(size=(12, 40)), "%g", "\t")
    with pytest.raises(SparringError, match="--each-row series or --each-row step"):
        load(tmp_path)
    assert load(tmp_path, Reading(each_row="step")).spec.shape == (40, 12)


@pytest.mark.parametrize("rate", [None, 20])
def test_blocks_and_chunks_change_nothing(tmp_path, monkeypatch, rng, rate):
    frame = pd.DataFrame({"time": np.arange(4000) / 50, "x": rng.normal(size=4000), "y": rng.integers(99, size=4000)})
    frame["label"] = np.repeat(["a", None, 'b, "c"', "a"], 1000)
    frame.loc[1500:1600, "x"] = np.nan
    frame = frame.drop([700, *range(2500, 2600)]).round(3).astype({"y": object})
    frame.loc[3000, "y"] = "error"
    for name in "ab":
        pd.concat([frame[:3500], frame[3499:]]).to_csv(tmp_path / f"{name}.csv", index=False, lineterminator="\r\n")
    reading = Reading(label_column="label", rate=rate)
    whole = load(tmp_path / "a.csv", reading)
    for module, name, size in [
        (table_files, "FIRST_BLOCK", 6001),
        (table_files, "BLOCK", 5003),
        (parts, "CHUNK_ROWS", 600),
        (stretches, "_CHUNK_VALUES", 1),
    ]:
        monkeypatch.setattr(module, name, size)
    pieces = load(tmp_path / "b.csv", reading)
    np.testing.assert_allclose(pieces.batch(ALL), whole.batch(ALL), atol=1e-5)
    assert pieces.table()[["start", "label"]].equals(whole.table()[["start", "label"]])
