from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference answers that lies beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the real data sets are not beside this checkout, in ../shared/data")
    return SHARED


@pytest.fixture
def cli():
    """Runs a command in this process. A crash fails the test with its traceback."""
    from typer.testing import CliRunner

    from itemsense.cli.app import app

    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
