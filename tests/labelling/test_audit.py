import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageEnhance, ImageOps

import sparring
from sparring.analysis import neighbours as searching
from sparring.analysis.mistakes import held_out_guesses
from sparring.analysis.space import unit_rows
from sparring.cli import main


def listed(found, finding):
    return found[found["finding"] == finding]


def test_altered_copies_a_black_frame_and_wrong_labels_are_found(pictures, tmp_path, capsys):
    data = shutil.copytree(pictures[1], tmp_path / "data")
    changes = {
        "red00": lambda image: image,
        "red02": lambda image: image.crop((5, 3, 38, 37)),
        "blue03": lambda image: ImageEnhance.Brightness(image).enhance(1.35),
        "blue05": ImageOps.mirror,
    }
    for name, change in changes.items():
        change(Image.open(data / f"{name}.png")).save(data / f"{name}x.png")
    Image.new("RGB", (40, 40)).save(data / "black.png")
    labels = {file.name: file.name[:3] for file in pictures[1].iterdir()} | {"red10.png": "blu", "blue11.png": "red"}
    pd.Series(labels, name="label").to_csv(tmp_path / "labels.csv", index_label="id")
    main(list(map(str, ["audit", pictures[0], data, "--labels", tmp_path / "labels.csv", "--out", tmp_path / "a.csv"])))
    found = pd.read_csv(tmp_path / "a.csv")
    copies, mistakes = listed(found, "duplicate"), listed(found, "label mistake")
    assert dict(copies[["id", "copy_of"]].to_numpy()) == {f"{name}x.png": f"{name}.png" for name in changes}
    assert copies["reason"].tolist() == ["a copy", *["an altered copy"] * 3]
    assert dict(mistakes[["id", "likely_label"]].to_numpy()) == {"red10.png": "red", "blue11.png": "blu"}
    assert listed(found, "outlier")["id"].iloc[0] == "black.png" and "black.png: blank" in capsys.readouterr().out


def test_overlapping_windows_are_no_copies_but_a_copied_log_is(logs, tmp_path):
    found = sparring.audit(*logs)
    assert listed(found, "duplicate").empty and listed(found, "outlier")["file"].iloc[0] in ("3.csv", "5.csv")
    data = shutil.copytree(logs[1], tmp_path / "data")
    pd.read_csv(data / "1.csv").iloc[10:].to_csv(data / "again.csv", index=False)
    copies = listed(sparring.audit(logs[0], data), "duplicate")
    assert len(copies) > 20 and set(copies["file"]) == {"again.csv"} and copies["copy_of"].str.startswith("1.csv").all()


def test_a_wrong_number_is_found(rng):
    pace = rng.uniform(0.2, 1.0, 120)
    data = {"x": np.float32(np.sin(np.arange(40) * pace[:, None, None] + rng.uniform(0, 6, (120, 2, 1)))), "y": pace}
    pace[17] += 0.9
    assert listed(sparring.audit(sparring.pretrain(data["x"], steps=0), data), "label mistake")["id"].iloc[0] == "17"


def test_held_out_guesses_are_kernel_ridge_without_the_run(rng):
    points, targets, runs = (
        np.float32(unit_rows(rng.normal(size=(30, 8)))),
        rng.normal(size=(30, 2)),
        np.arange(30) // 3,
    )
    alike, guesses = np.exp(points @ points.T - 1), held_out_guesses(points, targets, runs)
    for run in range(10):
        own = runs == run
        plain = alike[own][:, ~own] @ np.linalg.solve(alike[~own][:, ~own] + 0.3 * np.eye(27), targets[~own])
        np.testing.assert_allclose(guesses[own], plain, atol=1e-3)


def test_neighbours_are_exact_and_nearly_so_in_cells(rng, monkeypatch):
    points = rng.normal(size=(2000, 6))
    points[1500:1510] = points[3]
    units = unit_rows(points - points.mean(0))
    plain = np.sqrt((2 - 2 * np.sort(units @ units.T - 9 * np.eye(2000), 1)[:, :-6:-1]).clip(0))
    assert searching.neighbours(points).distances == pytest.approx(plain, abs=2e-3)
    monkeypatch.setattr(searching, "_MOST_SEARCHED_WHOLE", 100)
    monkeypatch.setattr(searching, "_ROWS_IN_A_CELL", 50)
    near = searching.neighbours(points)
    assert np.isclose(near.distances, plain, atol=2e-3).mean() > 0.9 and (np.arange(2000) != near.nearest.T).all()
