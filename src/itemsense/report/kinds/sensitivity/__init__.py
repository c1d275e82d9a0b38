"""The report of an instructional sensitivity fit."""

from itemsense.report.kinds import Recipe
from itemsense.report.kinds.sensitivity import charts, checks
from itemsense.report.kinds.sensitivity.sections import page

__all__ = ["FIGURES", "page"]

FIGURES = {
    "intervals": Recipe("measures", charts.intervals_chart),
    "comparison": Recipe("comparison", charts.comparison_chart),
    "typology": Recipe("typology", charts.typology_chart),
    "classes": Recipe("class_effects", charts.classes_chart),
    "covariates": Recipe("covariates", charts.covariates_chart),
    "fit": Recipe("item_fit", checks.fit_chart),
    "convergence": Recipe("measures", checks.convergence_chart),
    "traces": Recipe("measures", checks.traces_chart),
}
