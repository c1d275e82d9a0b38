import numpy as np
import pytest

from itemsense.errors import InputError
from itemsense.mst.panel import Panel


def members_of(*modules):
    return np.array([np.isin(np.arange(8), items) for items in modules])


def paths_of(n_modules, *pairs):
    leads_to = np.zeros((n_modules, n_modules), bool)
    leads_to[tuple(zip(*pairs, strict=True))] = True
    return leads_to


def test_a_module_that_repeats_an_item_of_any_earlier_one_is_closed():
    members = members_of([0], [1], [2], [0, 3], [4])
    panel = Panel.in_stages(members, np.array([0, 0, 1, 2, 2]), "ABCDE")
    is_open = panel.open_after(np.array([[0, 2], [1, 2]]))
    assert is_open[:, 3:].tolist() == [[False, True], [True, True]]
    assert not is_open[:, :3].any()


@pytest.mark.parametrize(
    ("modules", "stage", "paths", "message"),
    [
        ([[0], [], [2]], [0, 1, 1], None, "Module B has no items"),
        ([[0], [1], [2]], [0, 1, 1], [(0, 1)], "No path leads to module C"),
        ([[0], [1], [2]], [0, 0, 1], [(0, 2)], "No path leaves module B"),
        ([[0], [1], [2]], [0, 1, 2], [(0, 1), (1, 2), (0, 2)], "from module A to module C"),
        ([[0], [1], [0, 2]], [0, 1, 1], None, "Nobody can reach module C"),
        ([[0], [1], [2], [1, 3]], [0, 0, 1, 2], None, "from module C on the path B → C"),
    ],
)
def test_an_impossible_panel_names_its_module(modules, stage, paths, message):
    leads_to = paths and paths_of(len(modules), *paths)
    with pytest.raises(InputError, match=message):
        Panel.in_stages(members_of(*modules), np.array(stage), "ABCD"[: len(stage)], leads_to)


def test_a_circle_names_a_module_on_it():
    leads_to = paths_of(4, (1, 2), (2, 3), (3, 2), (3, 0))
    with pytest.raises(InputError, match="circle through module C"):
        Panel(members_of([0], [1], [2], [3]), leads_to, tuple("ABCD"))


def test_a_panel_with_very_many_paths_is_checked_without_listing_them():
    panel = Panel.in_stages(np.eye(150, dtype=bool), np.arange(150) // 5, ["M"] * 150)
    assert panel.n_stages == 30
