import re

import itemsense


def test_the_demo_finds_what_it_planted(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = cli("demo").output
    folder = tmp_path / "itemsense-demo"
    planted = set(re.findall(r"i\d{3}", re.search("The truth: .*", shown)[0]))
    effects = itemsense.load(folder / "dif").tables["effects"]
    assert set(effects.nsmallest(3, "delta")["item"]) == planted

    verdicts = itemsense.load(folder / "sensitivity").tables["absolute"]
    sensitive = verdicts["differential_verdict"] == "sensitive"
    assert sensitive.equals(verdicts["item"].str.startswith("A"))
    assert len(list(folder.glob("*/report.html"))) == 2

    printed = re.search(r"\$ itemsense (dif .*)", shown)[1]
    cli(*printed.split(), "--out", "again")
    assert itemsense.load("again").tables["effects"].equals(effects)
    assert "--overwrite" in cli("demo").output
