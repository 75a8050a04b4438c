import subprocess
import sys
from datetime import date

import pytest

from airwatch.errors import AirwatchError
from airwatch.standards import load_index

TODAY = date(2026, 6, 1)
OWN = """
[[editions]]
title = "Valley index"
name = "first"
method = "continuous"
rounding = "half-up"
alert_level = 2
sources = [{ covers = "Everything", reference = "Made up for this test", verified = "unchecked" }]
categories = [
    { name = "Fine", up_to = 10, colour = "#00AA00", advice = "Carry on." },
    { name = "Poor", colour = "#AA0000", advice = "Stay in." },
]
pollutants.pm10 = { hours = 24, statistic = "mean" }
tables.pm10_24h = { unit = "ug/m3", edges = [40, 80], indices = [10, 20] }

[[editions]]
name = "second"
starts = 2026-01-01
tables.pm10_24h = { unit = "ug/m3", edges = [20, 80], indices = [10, 20] }
"""


@pytest.mark.parametrize("scheme", ["valley", "us-epa"])
def test_a_workspace_adds_or_replaces_an_index(tmp_path, scheme):
    (tmp_path / f"{scheme}.toml").write_text(OWN, "utf-8-sig", newline="\r\n")
    old, new = (load_index(scheme.upper(), on, tmp_path) for on in (date(2025, 12, 31), TODAY))
    assert old.evaluate({("pm10", 24): 20.5}).index == 6
    assert new.evaluate({("pm10", 24): 20.5}).category.name == "Poor"
    assert (new.scheme, new.title, new.edition.name) == (scheme, "Valley index", "second")


def test_an_unknown_scheme_lists_the_known_ones(tmp_path):
    with pytest.raises(AirwatchError, match=r"canada, china, eu, .*, us-epa"):
        load_index("../countries", TODAY, tmp_path / "absent")


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        ("alert_level = 2", "alert_level = ", "cannot be read as TOML"),
        ("alert_level = 2", "alert_level = 3", "alert_level must be from 1 to 2"),
        ("alert_level = 2", "alert_level = 2\ncolor = 1", "color"),
        ("[20, 80]", "[80, 20]", "edition 2 .* must rise"),
        ("[40, 80]", "[40]", "as many indices"),
        ("[40, 80]", "[40.5, 80]", "multiple of the step"),
        ("[40, 80]", "[40, inf]", "edges.2"),
        ("[10, 20]", "[15, 20]", "a category ends at 10"),
        ("ug/m3", "ppb", "not a unit of pm10"),
        ("hours = 24", "hours = 1", "pm10_1h is missing"),
        ("pollutants.pm10", "pollutants.dust", "'dust' is not one of"),
        ("up_to = 10, ", "", "needs an up_to"),
        ("#00AA00", "red;x", "categories.1.colour"),
        ("starts = 2026-01-01", "", "oldest first"),
        (OWN, "", "editions"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, good, bad, cause):
    (tmp_path / "valley.toml").write_text(OWN.replace(good, bad), "utf-8")
    with pytest.raises(AirwatchError, match=cause) as caught:
        load_index("valley", TODAY, tmp_path)
    assert "valley.toml" in str(caught.value)


def test_standards_load_without_pandas():
    code = "import sys, airwatch.standards; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
