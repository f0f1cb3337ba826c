"""The rate and the start that a recording states above its data."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sparring.data.delimited import Rows
from sparring.data.sensors.header import opens_with_start_and_rate
from sparring.data.sensors.names import time_unit

_VALUE = r"(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)"
_RATE_NAME = r"\b(?:sampl\w*[ _]?(?:rate|freq\w*)|(?:data|output)[ _]?rate|s?rate|fs|odr)|^\W*freq\w*"
_PERIOD_NAME = r"\b(?:(?:sampl\w*|epoch|time)[ _]?(?:interval|period|step|length)|interval|increment|delta[ _]?[xt]|dt)"
_SETTING = r"(?:{})(?P<unit>[ _]?(?:[(\[][^)\]]*[)\]]|hz|[mun]?s))?[\s:=\x22']*"
_SETTING += r"(?P<value>\d+:\d\d:\d\d|{}) ?(?P<after>[^\W\d]*)"
_RATE, _PERIOD = (re.compile(_SETTING.format(name, _VALUE), re.IGNORECASE) for name in (_RATE_NAME, _PERIOD_NAME))
_HERTZ = re.compile(rf"(?<![\w.-]){_VALUE} ?(k?)hz\b", re.IGNORECASE)
_OTHER_FREQUENCY = re.compile(r"(filter|pass|cut|notch|band|mains|line|lpf|hpf|baud|bit|heart)[\w ]{0,12}\W*$", re.I)


def stated_clock(above: Rows) -> tuple[float | None, float]:
    """The rate, if just one is stated, and the start in seconds since 1970, or 0."""
    if opens_with_start_and_rate([*above[-2:], ["0"]]):
        return float(above[-1][0]), float(above[-2][0])
    lines = [" ".join(filter(None, row)) for row in above[-200:]]
    # A setting may also stand as a column: its name, and its value in the row below.
    lines += [" ".join(pair) for rows in pairwise(above[-3:]) for pair in zip(*rows, strict=False)]
    for find in (_named_rates, _rates_in_hertz):
        if rates := {float(f"{rate:.6g}") for line in lines for rate in find(line[:1000]) if rate}:
            return rates.pop() if len(rates) == 1 else None, 0.0
    return None, 0.0


def _named_rates(line: str) -> Iterator[float]:
    for pattern in (_RATE, _PERIOD):
        for match in pattern.finditer(line):
            unit = f"{match['unit'] or ''} {match['after']}"
            value = sum(float(part) * 60**place for place, part in enumerate(_plain(match["value"]).split(":")[::-1]))
            if _OTHER_FREQUENCY.search(line[: match.start()]) or not value:
                continue
            if seconds := time_unit(unit) if "/" not in unit else None:
                yield 1 / (value * seconds)
            elif pattern is _RATE:
                yield value * (1000 if re.search(r"\bk(hz|s)", unit, re.IGNORECASE) else 1)
            elif ":" in match["value"] or value < 1:  # a whole number without a unit may be of milliseconds
                yield 1 / value


def _rates_in_hertz(line: str) -> Iterator[float]:
    for match in _HERTZ.finditer(line):
        if not _OTHER_FREQUENCY.search(line[: match.start()]):
            yield float(_plain(match[1])) * (1000 if match[2] else 1)


def _plain(number: str) -> str:
    return number.replace(",", "" if re.fullmatch(r"[1-9]\d*,\d00", number) else ".")
