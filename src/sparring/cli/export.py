"""The `export` command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import sparring
from sparring.cli.base import FLAGS, Outcome, app
from sparring.cli.wording import Figures
from sparring.settings import Reading


@app.command(sort_key=12)
def export(
    model: Path,
    /,
    *,
    out: Path,
    data: Path | None = None,
    int8: Annotated[bool, Parameter(name="--int8")] = False,
    standalone: bool = False,
    overwrite: bool = False,
    reading: Annotated[Reading, FLAGS] = Reading(),
) -> Outcome:
    """Write MODEL and its preprocessing to the ONNX file OUT, checked against PyTorch.

    Args:
        data: Real samples to compare the answers on, and to calibrate --int8.
        int8: Eight-bit weights. With --data the arithmetic is in integers too, which is faster.
        standalone: For programs in other languages: take a picture's bytes, and give finished answers.
        overwrite: Replace an existing output.
    """
    choices: Figures = {"data": data, "int8": int8, "standalone": standalone, "overwrite": overwrite}
    return {"out": out, **sparring.export(model, out, **choices, **reading.chosen())}, _export_text


def _export_text(figures: Figures) -> str:
    checked = f"{figures['samples']:,} real samples" if "samples" in figures else "made-up inputs"
    columns = {"agreement": "class", "unknown_agreement": "`unknown`"}
    same = "".join(
        f", with the same {column} for {figures[key]:g}%" for key, column in columns.items() if key in figures
    )
    lines = [
        f"Wrote {figures['out']} ({figures['bytes'] / 1e3:,.0f} kB): {figures['input']} of shape "
        f"({', '.join(map(str, figures['shape']))}) to {', '.join(figures['outputs'])}.",
        f"On {checked} it is within {figures['difference']:.0e} of PyTorch{same}.",
        f"One sample takes {figures['operations'] / 1e6:,.2f} million operations, about "
        f"{figures['memory'] / 1e3:,.0f} kB of memory and {1000 * figures['latency']:.3f} ms (latency on one core).",
    ]
    if "float_latency" in figures:
        speed = f"That is {figures['float_latency'] / figures['latency']:.1f} times the speed of float32."
        lines.append(
            speed if "samples" in figures else "Only the weights are integers. With --data the arithmetic is too."
        )
    return "\n".join(lines)
