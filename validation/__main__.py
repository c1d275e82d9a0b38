"""Build the R environment with micromamba, and run the validation suite in it.

This file needs only Python's standard library.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from validation.options import ROOT, parse_options


def main() -> int:
    options = parse_options()
    if shutil.which("micromamba") is None:
        raise SystemExit("The R environment is built with micromamba: https://mamba.readthedocs.io")
    prefix = options.env.resolve()
    inside = ["micromamba", "run", "--prefix", str(prefix)]
    if not (prefix / "conda-meta").is_dir():
        _build(prefix)
    if not (prefix / "bin" / "itemsense").exists():
        install = ["uv", "pip", "install", "--quiet", "--python", str(prefix / "bin" / "python")]
        wanted = ["-e", ".[jags,r]", "pytest", "pytest-xdist"]
        subprocess.run([*inside, *install, *wanted], cwd=ROOT, check=True)
    steps = [["validation.suite", *sys.argv[1:]]]
    if not options.subjects and options.cases == "*":
        steps.insert(0, ["pytest", "-q", "validation/live"])
    return max(abs(subprocess.call([*inside, "python", "-m", *step], cwd=ROOT)) for step in steps)


def _build(prefix: Path) -> None:
    packages = ROOT / "validation" / "environment.yml"
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix)]
    subprocess.run([*create, "--file", str(packages)], check=True)


if __name__ == "__main__":
    raise SystemExit(main())
