"""Run the examples of the README and the docs, and the notebooks.

Each page runs from top to bottom in an empty folder: its ```python blocks in one interpreter, and
between them the ```sh blocks that start with ``itemsense``. Name pages to run only those.
"""

import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^( *)```(python|sh)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
PATIENCE = 300  # seconds for one page


def script_of(page: Path) -> str:
    """The page's examples as one program, whose tracebacks give the page's line numbers."""
    text, steps = page.read_text(encoding="utf-8"), []
    for block in BLOCK.finditer(text):
        code = dedent(block[3])
        if block[2] == "python":
            placed = "\n" * text.count("\n", 0, block.start(3)) + code
            steps.append(f"exec(compile({placed!r}, {str(page)!r}, 'exec'))")
        elif code.startswith("itemsense"):
            steps.append(f"__import__('subprocess').run(['bash', '-ec', {code!r}], check=True)")
    return "\n".join(steps)


def run(page: Path) -> bool:
    tools = Path(sys.executable).parent
    path = f"{tools}{os.pathsep}{os.environ['PATH']}"
    started = time.perf_counter()
    with TemporaryDirectory() as folder:
        if page.suffix == ".ipynb":
            Path(folder, page.name).write_bytes(page.read_bytes())
            command = [str(tools / "jupyter-execute"), page.name]
        else:
            command = [sys.executable, "-c", script_of(page)]
        done = subprocess.run(
            ["timeout", str(PATIENCE), *command],
            cwd=folder,
            env=os.environ | {"PATH": path, "MPLBACKEND": "agg"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    verdict = "FAILED" if done.returncode else "ok"
    details = f"\n{done.stdout}{done.stderr}" if done.returncode else ""
    print(f"{verdict} {page.relative_to(ROOT)} ({time.perf_counter() - started:.0f} s){details}")
    return done.returncode == 0


def main() -> int:
    every = [*ROOT.glob("examples/*.ipynb"), ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    pages = [Path(name).resolve() for name in sys.argv[1:]] or every
    pages = [page for page in pages if page.suffix == ".ipynb" or script_of(page)]
    with ThreadPoolExecutor(2) as pool:
        passed = list(pool.map(run, pages))
    print(f"examples: {sum(passed)} passed, {len(passed) - sum(passed)} failed")
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
