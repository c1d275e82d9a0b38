"""The options that describe a multistage test and its simulated people."""

from collections.abc import Callable
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Any

from itemsense.cli.options import parameter
from itemsense.errors import InputError

_PANEL: dict[str, Any] = {
    "modules": (Path, "FILE", "Table of item, stage, module, if the bank lacks these columns."),
    "paths": (Path, "FILE", "Table of the open paths: from, to and optionally cutoff."),
    "routing": (
        str,
        "RULE",
        "information (default), likelihood-information, posterior-information, kl, posterior-kl, "
        "ability-cutoffs, score-cutoffs or random.",
    ),
    "cutoffs": (
        list[str],
        "[STAGE=]LIST",
        "Cut-offs between modules, from easy to hard. Repeat it for each stage: 2=-0.5,0.5.",
    ),
    "last_module_only": (bool, "", "Raw scores count only the last module."),
    "randomesque": (float, "P", "Probability of the best module. Default: 1."),
    "start": (str, "MODULE", "random (default), information, or a module."),
    "start_ability": (float, "X", "The ability for --start information. Default: 0."),
    "estimator": (str, "NAME", "wle (default), ml, map or eap."),
    "prior": (str, "MEAN,SD", "The normal prior. Default: 0,1."),
    "bounds": (str, "LOW,HIGH", "Bounds of the estimates. Default: none; -4,4 for ml."),
}
_PEOPLE: dict[str, Any] = {
    "groups": (str, "NAME=SIZE,...", "Groups and their relative sizes, the reference first."),
    "mean": (str, "LIST", "Mean ability, for all or for each group. Default: 0."),
    "sd": (str, "LIST", "SD of ability, for all or for each group. Default: 1."),
    "correlation": (float, "R", "Add a covariate that correlates so with ability and carries DIF."),
    "dif_items": (str, "NAMES|N", "The items with DIF, or how many to draw at random."),
    "dif_difficulty": (str, "X", "Added to their b. Default: 0.6, unless --dif-slope is given."),
    "dif_slope": (str, "X", "Added to their a."),
    "balanced": (bool, "", "Every second DIF item changes the other way."),
    "true_bank": (Path, "FILE", "True parameters of some items, optionally by group."),
}


def with_design_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's parameter ``design`` by these options; it gets the ones given."""
    return _with_options(command, _PANEL | _PEOPLE)


def with_panel_options(command: Callable[..., None]) -> Callable[..., None]:
    """The same for a command that simulates nobody."""
    return _with_options(command, _PANEL)


def _with_options(command: Callable[..., None], options: dict[str, Any]) -> Callable[..., None]:
    own = dict(signature(command).parameters)
    del own["design"]

    @wraps(command)
    def run(**given: Any) -> None:
        design = {name: given.pop(name) for name in options}
        design["cutoffs"] = _cutoffs(design["cutoffs"] or [])
        chosen = {k: v for k, v in design.items() if v is not None and v is not False}
        command(design=chosen, **given)

    added = [parameter(name, *rest) for name, rest in options.items()]
    run.__signature__ = Signature([*own.values(), *added])  # type: ignore[attr-defined]
    return run


def _cutoffs(parts: list[str]) -> str | dict[str, str] | None:
    if len(parts) < 2 and "=" not in "".join(parts):
        return next(iter(parts), None)
    by_stage = dict(part.rsplit("=", 1) for part in parts if "=" in part)
    if len(by_stage) < len(parts):
        raise InputError("Give --cutoffs once for all stages, or once for each as STAGE=LIST.")
    return by_stage
