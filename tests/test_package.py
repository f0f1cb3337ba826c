import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_wheel_built_from_the_source_package_holds_every_file(tmp_path):
    def build(project, target):
        subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", tmp_path], cwd=project, check=True
        )

    build(ROOT, "sdist")
    shutil.unpack_archive(source := next(tmp_path.glob("*.tar.gz")), tmp_path)
    build(tmp_path / source.name.removesuffix(".tar.gz"), "wheel")
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = set(wheel.namelist())
    files = (path for path in (ROOT / "src").rglob("*.*") if path.suffix in (".py", ".pyi", ".html", ".typed"))
    assert {path.relative_to(ROOT / "src").as_posix() for path in files} <= packed
    assert "sparring/py.typed" in packed
