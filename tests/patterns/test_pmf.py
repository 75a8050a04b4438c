import numpy as np
import pandas as pd
import pytest

from airwatch.errors import AirwatchError
from airwatch.patterns.multivariate import absolute_components
from airwatch.patterns.pmf import apportion
from airwatch.sources.files.speciation import read_speciation

# Each simulated source has a tracer of its own, and the species differ in size by 1,000 times.
PROFILES = np.array(
    [
        [9, 0, 0, 4, 2, 0.004, 1, 0.5],
        [0, 5, 0, 1, 3, 0.001, 0, 0.5],
        [0, 0, 2, 1, 0, 0.006, 2, 0.5],
    ]
)


@pytest.fixture
def samples():
    random = np.random.default_rng(0)
    strengths = random.exponential(size=(400, 3)) * (random.random((400, 3)) < 0.7)
    strengths /= strengths.mean(axis=0)
    truth = strengths @ PROFILES
    errors = 0.05 * truth + 0.01 * truth.mean(axis=0)
    return pd.DataFrame(random.normal(truth, errors)), pd.DataFrame(errors), strengths


def misfit(profiles):
    """The largest error, as a share of a species' mean."""
    return np.abs((np.asarray(profiles) - PROFILES) / PROFILES.sum(axis=0)).max()


def test_planted_sources_come_back_despite_gaps(samples):
    values, errors, strengths = samples
    values = values.mask(np.random.default_rng(1).random(values.shape) < 0.05)
    found = apportion(values, errors, 3, starts=3, resamples=20)
    assert misfit(found.profiles) < 0.03
    assert all(
        np.corrcoef(found.contributions[n + 1], strengths[:, n])[0, 1] > 0.99 for n in range(3)
    )
    q_of_the_truth = (((values - strengths @ PROFILES) / errors) ** 2).sum().sum()
    assert 0.9 * found.q_expected < found.starts["q_true"][0] < q_of_the_truth
    assert (found.bootstrap_mapping_rate == 1).all()
    held = (found.lower <= PROFILES) & (found.upper >= PROFILES)
    assert held.to_numpy()[PROFILES > 0].mean() >= 0.9


def test_a_wild_value_counts_by_its_uncertainty_and_less_in_a_robust_fit(samples):
    values, errors, _ = samples
    values.iloc[::40, 3] += 100 * errors.iloc[::40, 3]
    plain, robust = (apportion(values, errors, 3, 3, 0, each).profiles for each in (False, True))
    assert misfit(robust) < 0.03 < misfit(plain)
    errors.iloc[::40, 3] *= 100
    assert misfit(apportion(values, errors, 3, 3, 0).profiles) < 0.03


def test_pca_gives_each_tracer_to_its_source_and_accounts_for_the_means(samples):
    shares = absolute_components(samples[0], 3) / PROFILES.sum(axis=0)
    assert shares[[0, 1, 2]].idxmax().tolist() == [1, 2, 3]
    np.testing.assert_allclose(shares.sum(), 1, atol=0.03)


def test_too_many_factors_are_refused(samples):
    with pytest.raises(AirwatchError, match="cannot determine 8 factors"):
        apportion(*samples[:2], 8)


def test_baltimore_fits_no_worse_than_in_esat(shared):
    files = (shared / f"data/pmf/Dataset-Baltimore_{kind}.txt" for kind in ("con", "unc"))
    values, errors = read_speciation(*files)
    assert values.shape == (630, 26)
    assert values["PM2.5"].mean() == pytest.approx(15.5673, abs=1e-4)
    found = apportion(values, errors, 6, starts=5, resamples=0)
    q = (((values - found.contributions @ found.profiles) / errors) ** 2).sum().sum()
    assert found.starts["q_true"][0] == pytest.approx(q)
    assert q < 18_022  # ESAT 2025.0.1, the best of five starts


CLEAN = "Date,Zn,OC\n2024-01-13,0.02,3.5\n2024-01-16,,4\n"


def read(folder, values, errors=CLEAN):
    for name, text in {"con.csv": values, "unc.csv": errors}.items():
        (folder / name).write_text(text)
    return read_speciation(folder / "con.csv", folder / "unc.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN + "Total,22200.0,7.5\n",
        "OC,Zn,Date,Note\n3.5,0.02,2024-01-13,checked\n4,,2024-01-16,\n",
        CLEAN.replace("OC\n", "OC\n,ug/m3,-\n"),
        "Site 4;;\n\nDate;ZN;OC\n13.01.2024;0,02;3,5\n;;\n16.01.2024;-999;4\n",
        "\tOC\tzn\n1/13/2024 0:00\t3.5\t2.0E-02\n1/16/2024 0:00\t4\tNA\n",
    ],
)
def test_files_are_read_however_they_were_saved(tmp_path, text):
    values, errors = read(tmp_path, CLEAN, text)
    np.testing.assert_array_equal(errors, [[0.02, 3.5], [np.nan, 4]])
    assert list(errors) == list(values) == ["Zn", "OC"]


@pytest.mark.parametrize(
    ("errors", "message"),
    [
        (CLEAN.replace("Zn", "Pb"), "Only one file has"),
        (CLEAN.replace("01-16", "01-19"), "same order"),
        (CLEAN + "2024-01-19,1,1\n", "same rows"),
        (CLEAN.replace("3.5", "0"), "no uncertainty above zero"),
        (CLEAN.replace("3.5", "<DL"), "Line 2: .* is not a number"),
        (CLEAN.replace("Zn", "oc"), "one name"),
        ("Zn,OC,EC\n0.02,3.5,1\n0.01,4,2\n", "names no samples"),
    ],
)
def test_files_that_do_not_match_are_refused(tmp_path, errors, message):
    with pytest.raises(AirwatchError, match=message):
        read(tmp_path, CLEAN, errors)
