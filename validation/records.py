"""R's recorded answers: one JSON file for each case module, with a line for each case."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from validation.case import Case, Values, fingerprint

FOLDER = Path(__file__).parent / "recorded"


class StaleRecordError(LookupError):
    """A case has no recorded answer, or has changed since it was recorded."""


def recorded_answers(subject: str, case: Case, inputs: Values) -> Values:
    record = read(subject).get(case.name)
    if record is None or record["question"] != fingerprint(case, inputs):
        raise StaleRecordError(
            f"{case.name} is new or has changed. Run: python -m validation --record {subject}"
        )
    return record["answers"]


def as_record(case: Case, inputs: Values, answers: Values, versions: dict[str, str]) -> Values:
    listed = {name: _listed(value.tolist()) for name, value in answers.items()}
    return {"versions": versions, "question": fingerprint(case, inputs), "answers": listed}


@cache
def read(subject: str) -> dict[str, Values]:
    path = FOLDER / f"{subject}.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def write(subject: str, records: dict[str, Values]) -> None:
    lines = (
        f"{json.dumps(name)}: {json.dumps(record, separators=(',', ':'))}"
        for name, record in records.items()
    )
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    (FOLDER / f"{subject}.json").write_text(text, encoding="utf-8")
    read.cache_clear()


def _listed(value: Any) -> Any:
    """Twelve digits are finer than the tightest tolerance, and keep the files small."""
    if isinstance(value, list):
        return [_listed(part) for part in value]
    if not isinstance(value, float):
        return value
    if np.isnan(value):
        return None
    return int(value) if value.is_integer() else float(f"{value:.12g}")
