import pytest


@pytest.fixture
def cli():
    """Runs a command in this process. A crash fails the test with its traceback."""
    from typer.testing import CliRunner

    from itemsense.cli.app import app

    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
