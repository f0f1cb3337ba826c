from dataclasses import replace

import numpy as np
import pytest
import soundfile

from sparring.data import load
from sparring.errors import SparringError
from sparring.settings import Reading

ALL = slice(None)


def tone(seconds, rate, hertz=1000):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


@pytest.fixture
def reference(tmp_path):
    soundfile.write(tmp_path / "reference.wav", tone(0.5, 8000), 8000)
    return load(tmp_path / "reference.wav")


def test_a_tone_lands_in_its_band_at_its_level(reference):
    assert (reference.spec.shape, reference.spec.rate, reference.spec.span) == ((1, 32, 32), 8000, 0.5)
    frame = reference.batch(ALL)[0, 0, :, 20]
    assert frame.argmax() == 13  # 1 kHz is mel 15, and the bands are 35.16 / 33 mels apart
    assert frame.max() == pytest.approx(-6, abs=2)
    assert frame.min() == pytest.approx(-100, abs=1)


@pytest.mark.parametrize(
    ("name", "subtype", "rate", "channels"),
    [
        ("a.wav", "PCM_U8", 8000, 1),
        ("a.WAV", "PCM_24", 44100, 2),
        ("a.wav", "ULAW", 8000, 1),
        ("a.wav", "DOUBLE", 22050, 3),
        ("a.flac", None, 48000, 2),
        ("a.ogg", "VORBIS", 16000, 1),
        ("a.ogg", "OPUS", 48000, 1),
        ("a.mp3", None, 44100, 2),
    ],
)
def test_formats_rates_and_channel_counts_agree(tmp_path, reference, name, subtype, rate, channels):
    soundfile.write(tmp_path / name, np.tile(tone(4, rate)[:, None], channels), rate, subtype)
    pictures = load(tmp_path / name, spec=reference.spec).batch(ALL)
    np.testing.assert_allclose(pictures[:, 0, 13, 1:-1], reference.batch(ALL)[0, 0, 13, 20], atol=1)


def test_without_a_stride_long_clips_are_cut_evenly_and_short_ones_padded(tmp_path, reference):
    soundfile.write(tmp_path / "long.wav", np.concatenate([np.zeros(6400), tone(0.85, 8000)]), 8000)
    soundfile.write(tmp_path / "short.wav", tone(0.02, 8000), 8000)
    samples = load(tmp_path, spec=replace(reference.spec, stride=None))
    assert samples.items.tolist() == [0, 0, 0, 1, 2]
    assert samples.table()["end"].tolist() == [1.65, 0.5, 0.02]
    windows = samples.table(per_window=True)
    assert windows["start"].tolist() == [0, 0.55, 1.1, 0, 0]
    assert windows["id"][1] == "long.wav@0.550-1.100"
    loud = samples.batch(ALL)[:, 0, 13] > -20
    np.testing.assert_allclose(loud.mean(axis=1), [0, 0.55, 1, 1, 0.06], atol=0.06)
    assert loud[4, 15:17].all()
    np.testing.assert_array_equal(samples.batch(slice(3, 4)), reference.batch(ALL))


def test_discarded_signal_is_reported(tmp_path):
    soundfile.write(tmp_path / "bat.wav", tone(0.2, 96000, 30000), 96000)
    soundfile.write(tmp_path / "voice.wav", tone(0.2, 96000), 96000)
    (note,) = load(tmp_path).notes
    assert note.startswith("Resampling to 16000 Hz discards")
    assert note.endswith(": bat.wav")
    assert not load(tmp_path, Reading(rate=96000)).notes


def test_unreadable_audio_is_named(tmp_path):
    (tmp_path / "a.m4a").write_bytes(b"\0\0\0 ftypM4A " + bytes(99))
    soundfile.write(tmp_path / "b.wav", np.zeros(0), 8000)
    with pytest.raises(SparringError, match=r"a\.m4a: .* not WAV.*b\.wav: it holds no sound"):
        load(tmp_path)


def test_paper_front_end(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(10, 16000), 16000)
    pictures = load(tmp_path, paper=True).batch(ALL)
    assert pictures.shape == (2, 1, 64, 64)
    assert np.ptp(pictures[0]) == pytest.approx(80)
    assert (pictures[0, 0, :, 36:] == pictures[0].min()).all()  # 80,000 samples fill 34 frames
