"""The page in headless Chromium. Set SPARRING_SCREENSHOTS to a folder to keep pictures of it."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import sparring
from sparring.labelling import session

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 380, "height": 760}
HOSTILE = "=<img src=x onerror=alert(1)>"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield (launched := playwright.chromium.launch(executable_path=CHROMIUM)).new_context(viewport=WIDE)
        launched.close()


@pytest.fixture
def opened(browser, tmp_path, monkeypatch):
    """Start `label` on a model and its data, and give the served page and a way to open tabs on it."""
    monkeypatch.setattr(session, "_LANDMARKS", 19)  # too few for t-SNE, which takes a second
    served, tabs, troubles = [], [], []

    def tab_on(model_and_data, **options):
        if not served:
            served.append(sparring.label(*model_and_data, tmp_path / "l.csv", no_browser=True, wait=False, **options))
        tabs.append(tab := browser.new_page())
        tab.on("pageerror", troubles.append)
        tab.on("dialog", troubles.append)
        tab.on("response", lambda got: troubles.extend([got.url] * (got.status >= 400 and got.status != 409)))
        tab.on("request", lambda sent: troubles.extend([sent.url] * (not sent.url.startswith(served[0].url))))
        tab.goto(served[0].url)
        expect(tab.locator("#name")).not_to_be_empty()
        return tab

    yield tab_on
    for each in (*tabs, *served):
        each.close()
    assert not troubles


def labels(folder):
    return dict(pd.read_csv(folder / "l.csv").dropna().to_numpy())


def press(tab, key, labelled):
    name = tab.inner_text("#name")
    tab.keyboard.press(key)
    tab.wait_for_selector(f"#progress:text-matches('^{labelled} of')")
    return name


def fits_wide_and_narrow(tab, name):
    assert tab.locator("#picture").evaluate("picture => picture.decode().then(() => picture.naturalWidth)")
    for size in (NARROW, WIDE):
        tab.set_viewport_size(size)
        assert tab.evaluate("document.documentElement.scrollWidth") <= size["width"]
        expect(tab.locator("#skip")).to_be_in_viewport()
        if folder := os.environ.get("SPARRING_SCREENSHOTS"):
            tab.screenshot(path=Path(folder, f"{name}-{size['width']}.png"))


def test_from_no_labels_to_a_saved_classifier(opened, pictures, tmp_path):
    tab = opened(pictures, classes=["red", "blue"])
    for count in range(1, 7):
        name = press(tab, "1" if tab.inner_text("#name").startswith("red") else "2", count)
        assert len(labels(tmp_path)) == count and name.startswith(labels(tmp_path)[name])
    press(tab, "u", 5)
    assert tab.inner_text("#name") == name and name not in labels(tmp_path)
    expect(tab.locator("#guess")).to_contain_text(name[:3])
    press(tab, "Enter", 6)
    skipped = press(tab, "s", 6)
    expect(tab.locator("#name")).not_to_have_text(skipped)

    tab.keyboard.press("m")
    expect(tab.locator("#chosen")).to_have_text("24 chosen")
    tab.locator("#grid .look").nth(20).click(modifiers=["Shift"])
    tab.locator("#grid .look").nth(3).click()
    expect(tab.locator("#chosen")).to_have_text("19 chosen")
    press(tab, "1" if tab.inner_text("#name").startswith("red") else "2", 25)
    assert all(name.startswith(label) for name, label in labels(tmp_path).items()) and skipped not in labels(tmp_path)
    fits_wide_and_narrow(tab, "images")

    tab.click("#finish")
    expect(tab.locator("#command")).to_contain_text("sparring predict")
    said = sparring.predict(tmp_path / "l-classifier", pictures[1])
    assert (said["id"].str[:3] == said["class"].str[:3]).all()


def test_sound_plays_and_a_name_stays_text(opened, clips, tmp_path):
    tab = opened(clips)
    tab.keyboard.press("n")
    for name in ("n/a", HOSTILE):
        tab.fill("#new-name", name)
        tab.keyboard.press("Enter")
        expect(tab.locator("#refusal")).to_contain_text("means no label")
    expect(tab.locator("#choices bdi")).to_have_text(HOSTILE)
    assert sparring.check(clips[1], labels=tmp_path / "l.csv")["labels"] == {HOSTILE: 1}
    assert list(labels(tmp_path).values()) == ["'" + HOSTILE]
    fits_wide_and_narrow(tab, "audio")
    tab.evaluate("new MutationObserver(() => (document.body.id = 'moved')).observe(playhead, {attributes: true})")
    tab.keyboard.press("s")
    tab.wait_for_selector("#moved")


def test_traces_in_two_tabs_beside_a_spreadsheet(opened, logs, tmp_path):
    first, second = (opened(logs, classes=["rest", "walk"]) for _ in range(2))
    assert first.locator("#marks span").all_inner_texts() == ["x", "y", "z"]
    assert (
        0.35 < first.locator("#window").bounding_box()["width"] / first.locator("#stage").bounding_box()["width"] < 0.6
    )
    name = press(first, "1", 1)
    assert second.inner_text("#name") == name
    second.keyboard.press("2")
    expect(second.locator("#toast")).to_contain_text("labelled elsewhere")
    assert labels(tmp_path) == {name: "rest"}

    copy = (tmp_path / "l.csv").read_text()
    later = press(second, "2", 2)
    (tmp_path / "l.csv").write_text(copy.replace("rest", "sit"))
    expect(second.locator("#toast")).to_contain_text("put back")
    assert labels(tmp_path) == {name: "sit", later: "walk"}
    fits_wide_and_narrow(second, "sensors")
