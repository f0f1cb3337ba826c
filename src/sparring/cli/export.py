"""The `export` command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import sparring
from sparring.cli.base import Outcome, app
from sparring.cli.wording import Figures


@app.command(sort_key=12)
def export(
    model: Path, /, *, out: Path, int8: Annotated[bool, Parameter(name="--int8")] = False, overwrite: bool = False
) -> Outcome:
    """Write MODEL and its preprocessing to the ONNX file OUT, checked against PyTorch.

    Args:
        int8: Store the weights in a quarter of the space.
        overwrite: Replace an existing output.
    """
    return {"out": out, **sparring.export(model, out, int8=int8, overwrite=overwrite)}, _export_text


def _export_text(figures: Figures) -> str:
    return (
        f"Wrote {figures['out']} ({figures['bytes'] / 1e6:.2f} MB): {figures['input']} of shape "
        f"({', '.join(map(str, figures['shape']))}) to {figures['output']}, "
        f"within {figures['difference']:.0e} of PyTorch."
    )
