import pytest

from airwatch.errors import AirwatchError
from airwatch.sources.files import read_stations


@pytest.fixture
def stations(tmp_path):
    def read(text):
        (tmp_path / "sites.csv").write_text(text, encoding="utf-8")
        return read_stations(tmp_path / "sites.csv")

    return read


def test_columns_by_any_name(stations):
    header = "Site ID;Site Name;Lng;LAT (°N);Elevation (m);Site type;Area;Owner"
    table = stations(f"Our sites\n\n{header}\n007;Quay;-3,702;40,416;1.650;traffic;Old town;x\n")
    assert table.to_dict("records") == [
        {
            "station": "007", "name": "Quay", "latitude": 40.416, "longitude": -3.702,
            "altitude": 1650, "site_type": "traffic", "area": "Old town",
        }
    ]  # fmt: skip


@pytest.mark.parametrize(
    "text", ["-33.5", "33.5 S", "S33 30", "33°30'00''S", "-33-30-00", "-3.35E+01"]
)
def test_angles(stations, text):
    assert stations(f"station,lat,lon\nA,{text},1\n")["latitude"].item() == -33.5


def test_coordinates_may_be_absent(stations):
    assert list(stations("station,area\nA,North\n").columns) == ["station", "area"]
    table = stations("station,lat,lon\nA,1,2\nA,1,2\nB,,\n")
    assert list(table["latitude"].isna()) == [False, True]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("station,lat,lon\nA,116.4,39.9", "Line 2: The latitude '116.4'.*swapped"),
        ("station,lat,lon\nA,1,181", "longitude '181'"),
        ("station,lat,lon\nA,north,1", "'north'"),
        ("station,lat,lon\nA,10 E,1", "'10 E'"),
        ("station,lat,lon\nA,10 75,1", "'10 75'"),
        ("station,lat,lon\nA,1,", "Only one"),
        ("station,lat,lon\n,1,2", "station is empty"),
        ("station,lat,lon\nA,1,5,2,5", "has 5"),
        ("station,lat,lon\nA,1,2\nA,3,4", "Lines 2 and 3"),
        ("station,lat,lon", "no stations"),
        ("station,lat\nA,1", "no longitude"),
        ("station,name,x,y\nA,a,538708,5947029", "map grid"),
        ("a,b\n1,2", "not a list of stations"),
    ],
)
def test_bad_list(stations, text, cause):
    with pytest.raises(AirwatchError, match=rf"^sites\.csv: .*{cause}"):
        stations(text)


@pytest.mark.parametrize(
    ("name", "count", "latitude", "longitude"),
    [
        ("beijing/stations.csv", 12, 40, 116.4),
        ("beijing/Beijing_AirQuality_Stations.csv", 35, 40, 116.4),
        ("mexico-city/stations.csv", 70, 19.4, -99.1),
        ("hong-kong/AQMN_EPD_20171107.csv", 16, 22.3, 114.2),
        ("formats/madrid/informacion_estaciones_red_calidad_aire.csv", 24, 40.4, -3.7),
        ("germany-pm10/stations.csv", 69, 51, 10),
        ("camp-fire/stations.csv", 134, 37, -120.5),
    ],
)
def test_published_lists(shared, name, count, latitude, longitude):
    table = read_stations(shared / "data" / name)
    assert table["station"].nunique() == len(table) == count
    centre = table[["latitude", "longitude"]].median()
    assert tuple(centre) == pytest.approx((latitude, longitude), abs=1)


def test_an_area_has_one_spelling(tmp_path):
    areas = ["Côte Sud", "Co\u0302te Sud", "Côte\u00a0Sud"]
    lines = ["station,area", *(f"{n},{area}" for n, area in enumerate(areas))]
    (tmp_path / "list.csv").write_text("\n".join(lines), "utf-8")
    assert set(read_stations(tmp_path / "list.csv")["area"]) == {"Côte Sud"}
