import json
import subprocess
import sys
from dataclasses import replace

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.data import InputSpec, clear_cache, load
from sparring.data.audio import decoding, inputs
from sparring.data.audio.log_mel import constants_of, front_end, mel_filters
from sparring.data.audio.pieces import paper_spec, spectrogram_spec, waveform_spec, window_samples
from sparring.data.audio.windowing import Windower, windows_of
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


def encoded(path, wave, rate, codec, options=None, **container):
    with av.open(str(path), "w", options=container) as file:
        stream = file.add_stream(codec, rate, options=options, layout="mono")
        frame = av.AudioFrame.from_ndarray(wave.astype(np.float32)[None], "fltp", "mono")
        frame.sample_rate, frame.pts = rate, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.mark.parametrize("spec", [spectrogram_spec(8000, 0.5), spectrogram_spec(11025, 3), paper_spec(8000)])
@pytest.mark.parametrize("extra", [0, 777])
def test_the_spectrogram_is_the_plain_formula_in_numpy_and_in_torch(spec, extra, rng):
    waves = torch.tensor(rng.normal(0, 0.1, (2, window_samples(spec) + extra)), dtype=torch.float32)
    taper = torch.hann_window(spec.fft)
    taper = taper if spec.paper else 2 * taper / taper.sum()
    padding = "reflect" if spec.paper else "constant"
    bins = torch.stft(waves, spec.fft, spec.hop, window=taper, pad_mode=padding, return_complex=True)
    power = torch.tensor(mel_filters(spec.shape[1], spec.fft, spec.rate, spec.paper)).float() @ bins.abs().square()
    decibels = (20 if spec.paper else 10) * power.log10()[:, None]
    expected = torch.nn.functional.interpolate(decibels, spec.shape[1:], mode="bilinear", antialias=True)
    np.testing.assert_allclose(front_end(waves.numpy(), spec), expected, atol=2e-3)
    constants = list(map(torch.tensor, constants_of(spec)))
    np.testing.assert_allclose(front_end(waves, spec, torch, constants), expected, atol=2e-3)


def test_the_grid_does_not_depend_on_the_length(tmp_path, rng):
    sound = rng.normal(0, 0.1, 30_000)
    for name, frames in (("a.wav", 30_000), ("b.wav", 21_700)):
        soundfile.write(tmp_path / name, sound[:frames], 8000)
    samples = load(tmp_path, Reading(window=1, hop=0.75))
    windows, pictures = samples.table(per_window=True), samples.batch(ALL)
    assert windows["start"].tolist() == [0, 0.75, 1.5, 2.25, 3, 0, 0.75, 1.5, 2.25]
    assert windows["end"].tolist()[3:] == [3.25, 3.75, 1, 1.75, 2.5, 2.7125]
    np.testing.assert_array_equal(pictures[:3], pictures[5:8])
    assert samples.table()["id"].tolist() == ["a.wav", "b.wav"]
    assert len(load(tmp_path / "a.wav", Reading(hop=0.25), spec=samples.spec)) == 12
    with pytest.raises(SparringError, match="--window is in seconds"):
        load(tmp_path, Reading(window=16000))


def test_each_window_of_a_long_recording_is_an_item_that_can_be_played(tmp_path, monkeypatch):
    sound = np.linspace(-1, 1, 40 * 2000, dtype=np.float32)
    soundfile.write(tmp_path / "night.wav", sound, 2000, "FLOAT")
    samples = load(tmp_path)
    table = samples.table()
    assert (len(table), table["id"][3], set(table["group"])) == (39, "night.wav@3.000-5.000", {"night.wav"})
    wave, rate = samples.original(3)
    assert rate == 2000 and np.array_equal(wave, sound[6000:10000])
    clear_cache()
    monkeypatch.setattr(inputs, "BYTES_IN_MEMORY", 1)
    monkeypatch.setattr(decoding, "BLOCK_FRAMES", 9000)
    np.testing.assert_allclose(load(tmp_path).batch(ALL), samples.batch(ALL), atol=0.01)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    frames=st.integers(1, 9000),
    rate=st.sampled_from([2000, 4410, 1500]),
    stride=st.sampled_from([0.1, 0.25, 0.333, 0.5, 0.9]),
    cuts=st.lists(st.integers(0, 9000), max_size=8),
)
def test_a_stream_gives_the_windows_of_the_whole_sound(frames, rate, stride, cuts):
    spec, sound = waveform_spec(2000, 0.5, stride), np.random.default_rng(0).normal(size=(frames, 2)).astype(np.float32)
    windower = Windower(spec, rate)
    parts = [*map(windower.push, np.split(sound, sorted(cuts))), windower.finish()]
    waves, starts, ends = map(np.concatenate, zip(*parts, strict=True))
    whole = np.concatenate([windows.waves for windows in windows_of(sound, rate, spec)])
    np.testing.assert_allclose(waves, whole, atol=1e-5)
    np.testing.assert_allclose(starts, np.arange(len(starts)) * stride)
    assert ends[-1] >= frames / rate - max(stride - 0.5, 0.02) - 1e-3


def test_a_waveform_model_hears_the_samples_and_leaves_the_window_to_the_data(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(0.25, 16000), 16000, "FLOAT")
    soundfile.write(tmp_path / "b.wav", tone(0.66, 8000), 8000)
    samples = load(tmp_path, spec=InputSpec("audio", (1, 480_000), (0.0,), (1.0,), rate=16000.0))
    assert (samples.spec.shape, len(samples)) == ((1, 11_200), 2)
    np.testing.assert_allclose(samples.batch(ALL)[0, 0], np.pad(tone(0.25, 16000), (0, 7200)), atol=1e-7)


@pytest.mark.parametrize("gains", [(1, -1), (1.2, -0.8), (-1, 1, 1, -1)])
@pytest.mark.parametrize("stride", [None, 0.25])
def test_opposed_channels_do_not_cancel(tmp_path, reference, gains, stride):
    soundfile.write(tmp_path / "a.wav", tone(0.5, 8000)[:, None] * gains, 8000)
    heard = load(tmp_path / "a.wav", spec=replace(reference.spec, stride=stride)).batch(ALL)
    np.testing.assert_allclose(heard[0, 0, 13], reference.batch(ALL)[0, 0, 13], atol=0.01)


def test_an_mp3_that_states_no_length_is_read_whole(tmp_path, rng):
    loud_then_quiet = np.r_[rng.normal(0, 0.3, 4000), 0.01 * tone(5.75, 16000)]
    path = encoded(tmp_path / "a.mp3", loud_then_quiet, 16000, "mp3", {"abr": "1", "b": "64k"}, write_xing="0")
    assert b"Xing" not in path.read_bytes() and soundfile.info(path).duration < 5.5
    assert load(path).table()["end"][0] == pytest.approx(6, abs=0.15)


def test_a_tag_that_is_not_utf_8_does_no_harm(tmp_path):
    path = tmp_path / "a.m4a"
    with av.open(str(encoded(tmp_path / "plain.m4a", tone(0.5, 16000), 16000, "aac"))) as plain:
        software = plain.metadata["encoder"].encode()
    path.write_bytes((tmp_path / "plain.m4a").read_bytes().replace(software, b"\xe9" * len(software)))
    np.testing.assert_array_equal(load(path).batch(ALL), load(tmp_path / "plain.m4a").batch(ALL))


def test_m4a_sounds_like_wav(tmp_path, reference):
    samples = load(encoded(tmp_path / "memo.m4a", tone(0.5, 16000), 16000, "aac"), spec=reference.spec)
    np.testing.assert_allclose(samples.batch(ALL)[0, 0, 13, 2:-2], reference.batch(ALL)[0, 0, 13, 2:-2], atol=1)
    assert np.abs(samples.original(0)[0][:8000] - tone(0.5, 16000)).mean() < 0.02


def test_sounds_in_parquet(tmp_path, reference):
    cell = {"bytes": (tmp_path / "reference.wav").read_bytes(), "path": "a.wav"}
    about = {"info": {"features": {"label": {"names": ["no", "yes"]}}}}
    table = pa.table({"audio": [cell] * 3, "label": [1, -1, 0]}, metadata={"huggingface": json.dumps(about)})
    pq.write_table(table, tmp_path / "set.parquet", row_group_size=2)
    samples = load(tmp_path / "set.parquet")
    assert samples.table()["label"].fillna("").tolist() == ["yes", "", "no"]
    np.testing.assert_array_equal(samples.batch(slice(2, 3)), reference.batch(ALL))
    assert len(samples.original(2)[0]) == 4000


def test_reading_sound_needs_no_torch_and_ends_cleanly_after_a_mistake(tmp_path):
    for number in range(40):
        soundfile.write(tmp_path / f"{number}.wav", tone(0.1, 22050), 22050)
    script = (
        "import sys; from sparring.data import load; from sparring.settings import Reading\n"
        "try: load(sys.argv[1], Reading(group_pattern='absent'))\n"
        "except Exception: sys.exit(2 + ('torch' in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 2


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "mp3"), ("a.m4a", "aac")])
def test_a_late_part_of_a_lossy_file_is_the_right_one(tmp_path, name, codec):
    sweep = np.sin(np.linspace(0, 100, 80_000) ** 2) / 2
    path = str(encoded(tmp_path / name, sweep, 16000, codec))
    (part, _), (whole, _) = decoding.part_of(path, 4, 4.5), decoding.part_of(path, 0, 5)
    assert part.std() > 0.3
    np.testing.assert_allclose(part, whole[64_000:72_000], atol=0.01)


@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff", "caf"])
def test_every_16_bit_value_decodes_as_libsndfile_scales_it(tmp_path, suffix):
    path = tmp_path / f"ramp.{suffix}"
    soundfile.write(path, np.arange(-(2**15), 2**15).astype(np.int16).reshape(-1, 2), 8192, "PCM_16")
    found, _ = decoding.part_of(str(path), 0, 4)
    np.testing.assert_array_equal(found, soundfile.read(path, dtype="float32")[0], strict=True)
