import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets, which are not ours to ship."""
    folder = Path(os.environ.get("AIRWATCH_TEST_DATA", ROOT.parent / "shared")).resolve()
    if not (folder / "data").is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"No real data in {folder}. Set AIRWATCH_TEST_DATA to the folder that holds data/.")
    return folder
