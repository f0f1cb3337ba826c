"""Choosing an audio spec, and the rule for short and long clips."""

import math
import statistics

from sparring.data.spec import InputSpec, unmeasured
from sparring.errors import SparringError

MELS = 32
FFT_SECONDS = 0.032
HOP_SECONDS = 0.010
FRAME_SECONDS = 0.0125
HIGHEST_DEFAULT_RATE = 16_000
LOWEST_RATE, HIGHEST_RATE = 100, 1_000_000
PAPER_SAMPLES = 150_526


def choose_spec(rates: list[int], lengths: list[float], rate: float | None, paper: bool) -> InputSpec:
    commonest = max(statistics.multimode(rates))
    rate = float(rate or (commonest if paper else min(commonest, HIGHEST_DEFAULT_RATE)))
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise SparringError(
            f"An audio rate lies between {LOWEST_RATE} and {HIGHEST_RATE:,} Hz, not at {rate:g}."
        )
    if paper:
        return unmeasured("audio", (1, 64, 64), paper=True, rate=rate, fft=2048, hop=2360)
    typical = min(max(statistics.median(lengths), 0.1), 5.0)
    frames = min(max(8 * round(typical / FRAME_SECONDS / 8), 32), 128)
    fft, hop = round(FFT_SECONDS * rate), round(HOP_SECONDS * rate)
    return unmeasured("audio", (1, MELS, frames), rate=rate, typical=typical, fft=fft, hop=hop)


def cut(seconds: float, spec: InputSpec) -> tuple[int, float]:
    """The number of equal pieces in a clip, and the seconds that silence pads a shorter piece to."""
    if spec.typical is None:
        longest = shortest = PAPER_SAMPLES / (spec.rate or 1)
    else:
        longest, shortest = min(3 * spec.typical, 7.5), spec.typical / 3
    return max(math.ceil(seconds / longest - 1e-9), 1), shortest
