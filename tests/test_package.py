"""What a user gets who installs a built package, and has no checkout."""

import shutil
import sys
import tomllib
import zipfile

from support import ROOT, run

FOLDERS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"].values()


def built(kind, source, output):
    run(
        [sys.executable, "-c", f"from setuptools import build_meta; build_meta.build_{kind}({str(output)!r})"],
        cwd=source,
    )
    (archive,) = output.iterdir()
    return archive


def test_a_wheel_built_from_the_sdist_holds_every_file_under_one_namespace(tmp_path):
    checkout = tmp_path / "checkout"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, checkout / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    wanted = {f"causalbert/{path.relative_to(checkout).as_posix()}" for path in checkout.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, checkout)

    shutil.unpack_archive(built("sdist", checkout, tmp_path / "sdist"), tmp_path / "unpacked", filter="data")
    (source,) = (tmp_path / "unpacked").iterdir()
    with zipfile.ZipFile(built("wheel", source, tmp_path / "wheel")) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted
