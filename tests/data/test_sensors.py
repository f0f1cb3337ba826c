import numpy as np
import pandas as pd
import pytest

from sparring.data import load
from sparring.errors import SparringError
from sparring.settings import Reading

ALL = slice(None)
EPOCH = 1_700_000_000
START = pd.Timestamp(EPOCH, unit="s")


def motion(seconds, names="xyz", level=0):
    waves = {name: level + np.sin(seconds * (number + 1)) for number, name in enumerate(names)}
    return pd.DataFrame({"time": seconds, **waves})


def steps(count=400, rate=50, start=0):
    return start + np.arange(count) / rate


def save(frame, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.to_csv(path, index=False, **options)
    return path


@pytest.fixture
def clean(tmp_path_factory):
    return load(save(motion(steps()), tmp_path_factory.mktemp("clean") / "clean.csv"))


def test_windows_hold_the_files_values_and_name_their_span(clean):
    assert (clean.spec.shape, clean.spec.rate, clean.spec.hop) == ((3, 128), 50, 64)
    np.testing.assert_allclose(clean.batch(ALL)[1, 2], np.sin(3 * steps()[64:192]), atol=1e-7)
    row = clean.table().iloc[1]
    assert row[["id", "start", "end", "group"]].tolist() == ["clean.csv@1.280-3.840", 1.28, 3.84, "clean.csv"]


def stamps(pattern, start=START):
    return (start + pd.to_timedelta(np.arange(400) * 20, "ms")).strftime(pattern)


@pytest.mark.parametrize(
    ("columns", "start"),
    [
        ({"time": EPOCH * 10**9 + np.arange(400) * 20_000_000}, EPOCH),
        ({"Timestamp": EPOCH * 1000 + np.arange(400) * 20}, EPOCH),
        ({"timestamp": 2 * 10**12 + np.arange(400) * 20_000_000}, 2000),
        ({"t": EPOCH + steps(), "seconds_elapsed": steps()}, EPOCH),
        ({"millis": 500 + np.arange(400) * 20}, 0.5),
        ({"Time (min)": steps() / 60}, 0),
        ({"when": stamps("%Y-%m-%d %H:%M:%S.%f")}, EPOCH),
        ({"time": stamps("%Y-%m-%dT%H:%M:%S.%f+01:00")}, EPOCH - 3600),
        ({"time": stamps("%Y-%m-%d %H:%M:%S")}, EPOCH),
        ({"Date": stamps("%d.%m.%Y"), "Time": stamps("%H:%M:%S,%f")}, EPOCH),
        ({"time": stamps("%H:%M:%S.%f", pd.Timestamp("2024-01-01 23:59:58"))}, 86398),
        ({"time": stamps("%d/%m/%Y %H:%M:%S.%f", pd.Timestamp("1970-01-02 23:59:58"))}, 2 * 86400 - 2),
    ],
)
def test_every_clock_gives_the_same_windows(tmp_path, clean, columns, start):
    samples = load(save(motion(steps()).drop(columns="time").assign(**columns), tmp_path / "a.csv"))
    np.testing.assert_array_equal(samples.batch(ALL), clean.batch(ALL))
    assert samples.table()["start"][1] == pytest.approx(start + 1.28, abs=1e-5)


def test_parquet_and_reordered_rows_give_the_same_windows(tmp_path, clean):
    frame = motion(steps())
    frame.assign(time=START + pd.to_timedelta(frame["time"], "s")).to_parquet(tmp_path / "a.parquet")
    save(frame[::-1], tmp_path / "b.csv")
    save(frame.sample(frac=1, random_state=0), tmp_path / "c.csv")
    np.testing.assert_array_equal(load(tmp_path).batch(ALL), np.tile(clean.batch(ALL), (3, 1, 1)))


@pytest.mark.parametrize("rate", [20, 73, 200])
def test_other_and_uneven_rates_are_resampled(tmp_path, clean, rng, rate):
    seconds = steps(8 * rate, rate)
    seconds[1:] += rng.uniform(-0.2, 0.2, len(seconds) - 1) / rate
    samples = load(save(motion(seconds), tmp_path / "a.csv"), spec=clean.spec)
    np.testing.assert_allclose(samples.batch(slice(5)), clean.batch(slice(5)), atol=0.02)


def test_a_windows_code_page_is_detected(tmp_path):
    path = save(motion(steps(), ["X (µT)"]), tmp_path / "a.csv", encoding="cp1252", sep=";", decimal=",")
    assert load(path).spec.channels == ("X (µT)",)


def test_downsampling_does_not_alias(tmp_path):
    seconds = steps(2000, 200)
    path = save(pd.DataFrame({"time": seconds, "a": np.sin(2 * np.pi * 45 * seconds)}), tmp_path / "a.csv")
    samples = load(path, Reading(rate=50))
    assert np.abs(samples.batch(slice(1, 4))).max() < 0.01
    assert "discards much" in samples.notes[-1]


def test_short_gaps_are_filled_and_long_ones_split(tmp_path, clean):
    seconds = np.concatenate([np.delete(steps(), [50, 51, 52]), steps(128, start=60), steps(128)])
    samples = load(save(motion(seconds), tmp_path / "a.csv"))
    np.testing.assert_allclose(samples.batch(slice(6)), clean.batch(ALL), atol=0.01)
    assert samples.table()["id"][6:].tolist() == ["a.csv@60.000-62.560", "a.csv@0.000-2.560#2"]
    assert samples.notes == [
        "Filled short gaps by interpolation: a.csv (1)",
        "Split at long gaps or jumps in time: a.csv (3 parts)",
    ]


def test_bad_channels_do_not_poison_the_rest(tmp_path, clean):
    frame = motion(steps()).assign(empty=np.nan, endless=np.inf, flat=9.81, dying=np.where(steps() < 2, 4, np.nan))
    frame["slow"] = np.where(np.arange(400) % 25 == 0, steps(), np.nan)
    frame.loc[7, "x"] = -np.inf
    samples = load(save(frame, tmp_path / "a.csv"))
    assert samples.spec.channels == ("x", "y", "z", "flat", "dying", "slow")
    values = samples.batch(ALL)
    np.testing.assert_allclose(values[:, :3], clean.batch(ALL), atol=1e-3)
    np.testing.assert_allclose(values[0, 5], steps(128), atol=1e-6)
    assert (values[:, 4] == 4).all()
    assert samples.spec.std[3:5] == (1, 1)


def test_labels_and_ids_are_never_channels(tmp_path, clean):
    activity = np.repeat([1, 2], [230, 170])
    frame = motion(steps()).assign(activity=activity, subject_id=4, remark="ok", true_class=activity)
    unlabelled = load(save(frame, tmp_path / "a.csv"))
    labelled = load(tmp_path, Reading(label_column="Activity", group_column="subject id"))
    assert unlabelled.fingerprint == labelled.fingerprint == clean.fingerprint
    assert labelled.table()["label"].fillna(0).tolist() == [1, 1, 0, 0, 2, 2]
    assert set(labelled.table()["group"]) == {4}
    assert load(save(frame, tmp_path / "a.csv", header=False)).spec.channels == ("2", "3", "4")
    measured = motion(steps() * 40, ["skin activity", "reaction time"])
    assert load(save(measured, tmp_path / "a.csv")).spec.channels == ("skin activity", "reaction time")


def test_person_class_and_timestamp_are_found_without_a_header(tmp_path, clean):
    frame = motion(steps()).assign(time=49 * 10**12 + np.arange(400) * 20_000_000)
    frame.insert(0, "activity", "jogging")
    frame.insert(0, "user", 33)
    samples = load(save(frame, tmp_path / "a.txt", header=False, lineterminator=";\n"), spec=clean.spec)
    np.testing.assert_array_equal(samples.batch(ALL), clean.batch(ALL))


def test_rows_of_people_in_turn_are_separated(tmp_path):
    frame = pd.concat([motion(steps(), level=level).assign(user=level) for level in (0, 10)]).sort_index(kind="stable")
    save(frame, tmp_path / "a.csv")
    samples = load(tmp_path)
    assert (samples.batch(ALL).mean((1, 2)) / 10).round().tolist() == [0] * 6 + [1] * 6
    assert not samples.notes
    assert samples.table()["group"].tolist() == [0] * 6 + [10] * 6
    save(frame.rename(columns={"user": "probe"}), tmp_path / "a.csv")
    with pytest.raises(SparringError, match=r"alternate between values of probe.*--group-column probe"):
        load(tmp_path)
    assert load(tmp_path, Reading(group_column="probe")).fingerprint == samples.fingerprint
    save(frame.assign(user=np.tile(["ACC", "GYRO"], 400)).rename(columns={"user": "kind"}), tmp_path / "a.csv")
    with pytest.raises(SparringError, match="different sensors"):
        load(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        ("{}/Accelerometer.csv", "{}/Gyroscope.csv"),
        ("{}_acc.csv", "{}_gyro.csv"),
        ("acc/{}.csv", "gyro/{}.csv"),
    ],
)
def test_one_file_a_sensor_is_aligned_and_merged(tmp_path, names):
    for take in ("run", "walk"):
        save(motion(steps()), tmp_path / names[0].format(take))
        save(motion(steps(150, 20, start=0.5), "xy", level=5), tmp_path / names[1].format(take))
    samples = load(tmp_path)
    assert samples.spec.channels[::3] == ("accelerometer: x", "gyroscope: x")
    wave = np.sin(steps(128, start=0.5))
    np.testing.assert_allclose(samples.batch(ALL)[0, ::3], [wave, wave + 5], atol=1e-3)
    assert (samples.summary()["files"], samples.summary()["groups"]) == (4, 2)


def test_a_gyroscope_is_never_taken_for_an_accelerometer(tmp_path):
    spec = load(save(motion(steps()), tmp_path / "accelerometer.csv")).spec
    gyroscope = save(motion(steps(start=100)), tmp_path / "gyroscope.csv")
    with pytest.raises(SparringError, match=r"lacks the channel.*accelerometer: x"):
        load(gyroscope, spec=spec)
    with pytest.raises(SparringError, match="do not overlap"):
        load(tmp_path)
    (tmp_path / "accelerometer.csv").rename(tmp_path / "walk.csv")
    with pytest.raises(SparringError, match="do not share their channels"):
        load(tmp_path)


def test_recordings_that_only_share_columns_stay_apart(tmp_path):
    for name in ("acceleration/1.csv", "gravity/1.csv", "light/1.csv"):
        save(motion(steps(), ["acc_x"]), tmp_path / name)
    samples = load(tmp_path)
    assert samples.spec.channels == ("acc_x",)
    assert samples.summary()["labels"] == {"acceleration": 6, "gravity": 6, "light": 6}


def test_short_recordings_set_the_window_and_are_padded_or_named(tmp_path):
    for name, count in zip("abcde", (3, 30, 40, 41, 42), strict=True):
        save(motion(steps(count)), tmp_path / f"{name}.csv")
    samples = load(tmp_path)
    assert samples.table()["end"].tolist() == [0.6, 0.8, 0.8, 0.82, 0.8, 0.84]
    np.testing.assert_allclose(samples.batch(ALL)[0, 0], np.sin(steps(40).clip(max=0.58)), atol=1e-7)
    assert [file for file, _ in samples.skipped] == ["a.csv"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("It was a fine film, really.\nDull.\n", "text"),
        ("time,x\n" + "0,5,1,5\n" * 9, "header has 2 columns"),
        ("pulse\n" + "0,841\n" * 9, "header has 1 column"),
        ("x;y\n" + "1,200;1\n998;2\n" * 9, "decimals or thousands"),
        ("x,y\n" + "1,1\n2,2\nhigh,3\n" * 9, "column x mixes numbers .* 'high'"),
        ("1," * 40_000 + "1\n", "limit is 32,768"),
    ],
    ids=range(6),
)
def test_unclear_tables_name_the_cause(tmp_path, text, cause):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(SparringError, match=cause):
        load(tmp_path)


def test_a_dead_channel_without_a_header_is_no_label(tmp_path):
    for name in "abc":
        frame = motion(steps())
        save(frame.assign(y=0) if name == "a" else frame, tmp_path / f"{name}.csv", header=False)
    samples = load(tmp_path)
    assert (samples.spec.channels, samples.skipped) == (("2", "3", "4"), [])
    assert load(tmp_path / "a.csv", spec=samples.spec).batch(slice(1))[0, 1].max() == 0


def test_time_stamps_are_found_under_any_name(tmp_path):
    frame = motion(steps()).drop(columns="time").assign(utc=1_700_000_000_000 + 20 * np.arange(400))
    spec = load(save(frame, tmp_path / "a.csv")).spec
    assert (spec.channels, spec.rate) == (("x", "y", "z"), 50)


@pytest.mark.parametrize(
    ("folders", "labels"),
    [
        (["accel", "brake", "turn"], ["accel", "brake", "turn"]),
        (["bus/0", "car/0", "train/0", "train/1"], ["bus", "car", "train"]),
        (["invalid", "valid"], ["invalid", "valid"]),
        (["train/run", "train/sit", "test/sit", "extra"], ["extra", "run", "sit"]),
    ],
)
def test_a_class_may_be_named_like_a_sensor_or_a_split(tmp_path, folders, labels):
    for folder in folders:
        save(motion(steps()), tmp_path / folder / "a.csv")
    assert sorted(load(tmp_path).table()["label"].unique()) == labels


def test_a_placeholder_value_does_not_flatten_its_channel(tmp_path, clean):
    frame = motion(steps())
    frame.loc[5, "x"] = -9999
    np.testing.assert_allclose(load(save(frame, tmp_path / "a.csv")).spec.std, clean.spec.std, rtol=0.05)
