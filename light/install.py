"""Make a small environment that runs exported models: python light/install.py FOLDER [PACKAGE ...]

It installs this folder's package with pip, and then removes what the libraries ship but Sparring never loads.
"""

import argparse
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

UNUSED = (
    # Arrow's network protocol and cloud storage, which it loads only if they are there.
    *(f"pyarrow/*{part}*" for part in ("flight", "s3", "gcs", "azure")),
    "pyarrow/include",
    # The same engine again, for programs in C.
    "onnxruntime/capi/libonnxruntime.*",
    "onnxruntime/transformers",
    *(f"{library}/**/tests" for library in ("numpy", "pandas", "pyarrow")),
)
# Importing these proves that nothing needed was removed, and compiles them for a quick first start.
CHECK = """
import pyarrow.parquet, sparring.cli, sparring.extras, sparring.runtime.predicting, sparring.runtime.piping
import sparring.data.audio.clips, sparring.data.images.folders, sparring.data.sensors.windows
sparring.extras.need("onnxruntime", "onnx")
"""


def install(folder: Path, more: list[str]) -> None:
    venv.create(folder, symlinks=os.name != "nt")
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, Path(__file__).resolve().parent, *more], check=True)
    packages = next(folder.glob("[Ll]ib/**/site-packages"))
    for path in [path for pattern in UNUSED for path in packages.glob(pattern)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    subprocess.run([python, "-I", "-c", CHECK], check=True)
    size = sum(path.lstat().st_size for path in folder.rglob("*"))
    sys.stdout.write(f"Installed {size / 1e6:.0f} MB. Run: {python.parent / 'sparring'} predict MODEL.onnx DATA\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="a new folder for the environment")
    parser.add_argument("packages", nargs="*", help="others to install, such as tokenizers for text, or av for MP3")
    arguments = parser.parse_args()
    if arguments.folder.exists():
        parser.error(f"{arguments.folder} already exists; name a new folder.")
    install(arguments.folder, arguments.packages)
