"""Earlier releases, installed with the same libraries, to time beside this one."""

import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from benchmarks.harness import timed_command

ROOT = Path(__file__).parents[1]
COMMITS = {"0.1.0": "85ff4ca", "0.2.0": "c5f94d0"}


def installed(release: str, folder: Path) -> Path:
    """The Python of a new environment, within the folder, that has the release."""
    uv, environment = find_uv_bin(), folder / release
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, environment], check=True)
    python = environment / "bin/python"
    options = ["--quiet", "--compile-bytecode", "--constraint", ROOT / "requirements-dev.txt"]
    source = f"git+{ROOT.as_uri()}@{COMMITS[release]}"
    subprocess.run([uv, "pip", "install", "--python", python, *options, source], check=True)
    return python


def timed_with(python: object, store: Path, *words: object) -> tuple[float, float]:
    """The seconds and the peak GB of a command. -P keeps this folder's evalstore off the path."""
    return timed_command([python, "-P", "-m", "evalstore", *words, "--db", store])
