"""Install the wheel, and the git URL, on each Python, and run the demo outside the checkout.

The installed package is read-only. Where pyjags exists, the JAGS engine must find its models.
``python .ci/packaging_check.py wheel-3.12`` runs one case. The git cases install the last commit.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
CASES = ["wheel-3.11", "wheel-3.12", "git-3.11", "git-3.12"]
UV = [sys.executable, "-m", "uv", "--quiet"]
# File modes do not bind root until it gives up this capability.
OBEYING_MODES = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
WITH_JAGS = (
    "sensitivity itemsense-demo/classes.csv --items A01:A03 --person student --cluster class "
    "--time time --times pre,post --engine jags --chains 2 --draws 20 --seed 1"
)


def check(case: str, wheel: Path, folder: Path) -> None:
    source, python = case.split("-")
    venv, jags = folder / "venv", python != "3.11"
    url = wheel.as_uri() if source == "wheel" else f"git+{ROOT.as_uri()}"
    subprocess.run([*UV, "venv", "--no-project", "--python", python, venv], check=True)
    wanted = f"itemsense{'[jags]' * jags} @ {url}"
    subprocess.run(
        [*UV, "pip", "install", "--python", venv / "bin/python", wanted], cwd=folder, check=True
    )

    (package,) = venv.glob("lib/*/site-packages/itemsense")
    contents = set(package.rglob("*"))
    for path in [package, *filter(Path.is_dir, contents)]:
        path.chmod(0o555)
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    for words in ["demo", *[WITH_JAGS] * jags]:
        command = [*OBEYING_MODES, venv / "bin/itemsense", *words.split()]
        subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)

    assert len(list(folder.glob("itemsense-*/**/report.html"))) == 2 + jags, "a report is missing"
    assert set(package.rglob("*")) == contents, "the read-only package was written to"
    assert any((folder / "cache").rglob("*.nbi")), "compiled kernels were not kept"
    models = {path.name for path in ROOT.glob("jags_models/*.bug")}
    assert models <= {path.name for path in contents}, "a JAGS model was not installed"


def main() -> None:
    with TemporaryDirectory() as dist:
        subprocess.run([*UV, "build", "--out-dir", dist, ROOT], check=True)
        (wheel,) = Path(dist).glob("*.whl")
        for case in sys.argv[1:] or CASES:
            started = time.perf_counter()
            with TemporaryDirectory() as folder:
                check(case, wheel, Path(folder))
            print(f"ok {case} ({time.perf_counter() - started:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
