-- Tables live in the schema `store`. Users read the views of views.sql.

CREATE TABLE store.stations (
    station VARCHAR PRIMARY KEY,
    name VARCHAR,
    latitude DOUBLE,
    longitude DOUBLE,
    altitude DOUBLE,
    site_type VARCHAR,
    area VARCHAR,
    simulated BOOLEAN NOT NULL DEFAULT false
);

CREATE TABLE store.series (
    series INTEGER NOT NULL,
    station VARCHAR NOT NULL,
    instrument VARCHAR NOT NULL,
    parameter VARCHAR NOT NULL,
    low_cost BOOLEAN NOT NULL,
    modelled BOOLEAN NOT NULL
);

-- `arrived` is the second clock: when we learnt of a value, not when it was measured.
CREATE TABLE store.batches (
    batch INTEGER NOT NULL,
    source VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    arrived TIMESTAMPTZ NOT NULL,
    added BIGINT NOT NULL,
    revised BIGINT NOT NULL,
    unchanged BIGINT NOT NULL,
    deleted BIGINT NOT NULL,
    quarantined BIGINT NOT NULL,
    flagged BIGINT NOT NULL,
    credit VARCHAR,
    undone TIMESTAMPTZ
);

-- Current hours and days. The key is (series, start, minutes). It is not declared, because its
-- index would take twenty times the space of the data; the merge keeps it unique.
CREATE TABLE store.measurements (
    series INTEGER NOT NULL,
    start TIMESTAMPTZ NOT NULL,
    minutes SMALLINT NOT NULL,
    samples SMALLINT NOT NULL,
    value DOUBLE NOT NULL,
    raw_value DOUBLE,  -- null when it equals the value
    raw_unit VARCHAR,  -- null when it is the stored unit
    ratified BOOLEAN NOT NULL,
    flag ENUM ('invalid', 'ok', 'suspect') NOT NULL,
    reason VARCHAR,
    batch INTEGER NOT NULL
);

-- Current readings finer than an hour.
CREATE TABLE store.samples AS FROM store.measurements;

-- Earlier values of both, with the batch that replaced each.
CREATE TABLE store.superseded AS SELECT *, 0 AS superseded_by FROM store.measurements;

-- The periods that ratified deliveries speak for. A gap in one is a deleted value.
CREATE TABLE store.ratified (
    series INTEGER NOT NULL,
    daily BOOLEAN NOT NULL,
    first TIMESTAMPTZ NOT NULL,
    last TIMESTAMPTZ NOT NULL,
    batch INTEGER NOT NULL
);

-- `fetched` is when a forecast could first be known, so that no backtest sees its future.
CREATE TABLE store.weather_forecasts (
    latitude DOUBLE NOT NULL,
    longitude DOUBLE NOT NULL,
    fetched TIMESTAMPTZ NOT NULL,
    start TIMESTAMPTZ NOT NULL,
    temperature FLOAT,
    humidity FLOAT,
    pressure FLOAT,
    dew_point FLOAT,
    rain FLOAT,
    wind_speed FLOAT,
    wind_direction FLOAT
);

-- What the fault checks decided, and when. Validation's flags are on the reading itself.
CREATE TABLE store.flags (
    series INTEGER NOT NULL,
    start TIMESTAMPTZ NOT NULL,
    minutes SMALLINT NOT NULL,
    flag VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    decided TIMESTAMPTZ NOT NULL
);

-- What people decided: `action` is void, clear or mute. The latest of void and clear rules.
CREATE TABLE store.decisions (
    id INTEGER NOT NULL,
    action VARCHAR NOT NULL,
    station VARCHAR NOT NULL,
    parameter VARCHAR,
    instrument VARCHAR,
    started TIMESTAMPTZ NOT NULL,
    ended TIMESTAMPTZ NOT NULL,
    made_by VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    made TIMESTAMPTZ NOT NULL,
    undone TIMESTAMPTZ
);

CREATE TABLE store.quarantine (
    source VARCHAR NOT NULL,
    line BIGINT,
    "row" VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    batch INTEGER NOT NULL
);

CREATE TABLE store.daily (
    station VARCHAR NOT NULL,
    parameter VARCHAR NOT NULL,
    day DATE NOT NULL,
    mean DOUBLE,
    max_1h DOUBLE,
    max_8h DOUBLE,
    hours SMALLINT NOT NULL
);

CREATE TABLE store.watermarks (
    source VARCHAR NOT NULL,
    key VARCHAR NOT NULL,
    mark VARCHAR NOT NULL,
    rehearsal BOOLEAN NOT NULL,
    PRIMARY KEY (source, key, rehearsal)
);

CREATE TABLE store.models (
    name VARCHAR NOT NULL,
    version INTEGER NOT NULL,
    method VARCHAR NOT NULL,
    action VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    trained TIMESTAMPTZ NOT NULL,
    created TIMESTAMPTZ NOT NULL,
    data_from DATE,
    data_to DATE,
    days INTEGER NOT NULL,
    scores JSON NOT NULL,
    state BLOB,
    pinned BOOLEAN NOT NULL DEFAULT false,
    rehearsal BOOLEAN NOT NULL
);

CREATE TABLE store.forecasts (
    station VARCHAR NOT NULL,
    parameter VARCHAR NOT NULL,
    statistic VARCHAR NOT NULL,
    issued TIMESTAMPTZ NOT NULL,
    day DATE NOT NULL,
    lead SMALLINT NOT NULL,
    model VARCHAR NOT NULL,
    forecast DOUBLE NOT NULL,
    lower DOUBLE NOT NULL,
    upper DOUBLE NOT NULL,
    threshold DOUBLE,
    probability DOUBLE,
    probabilities DOUBLE[],
    driver VARCHAR,
    rehearsal BOOLEAN NOT NULL
);

CREATE TABLE store.regimes (
    station VARCHAR NOT NULL,
    day DATE NOT NULL,
    regime VARCHAR,
    node INTEGER,
    unusual BOOLEAN,
    cluster VARCHAR,
    rehearsal BOOLEAN NOT NULL
);

CREATE SEQUENCE store.event_ids;
CREATE TABLE store.events (
    id INTEGER NOT NULL,
    kind VARCHAR NOT NULL,
    station VARCHAR,
    parameter VARCHAR,
    started TIMESTAMPTZ NOT NULL,
    ended TIMESTAMPTZ,
    detail VARCHAR NOT NULL,
    level SMALLINT NOT NULL,
    stations VARCHAR[] NOT NULL,
    cause VARCHAR NOT NULL,
    retracted BOOLEAN NOT NULL,
    detected TIMESTAMPTZ NOT NULL,
    seen TIMESTAMPTZ NOT NULL,
    updated TIMESTAMPTZ NOT NULL,
    facts JSON NOT NULL,
    rehearsal BOOLEAN NOT NULL
);

-- What each destination has been told of an event. An empty name is the record's own.
CREATE TABLE store.told (
    destination VARCHAR NOT NULL,
    event INTEGER NOT NULL,
    level SMALLINT NOT NULL,
    settled BOOLEAN NOT NULL,
    PRIMARY KEY (destination, event)
);

-- One row a message and destination. `reached` lists the recipients who already have it.
CREATE SEQUENCE store.outbox_ids;
CREATE TABLE store.outbox (
    id INTEGER NOT NULL DEFAULT nextval('store.outbox_ids'),
    created TIMESTAMPTZ NOT NULL,
    rule VARCHAR NOT NULL,
    change VARCHAR NOT NULL,
    subject VARCHAR NOT NULL,
    body VARCHAR NOT NULL,
    level SMALLINT NOT NULL,
    events INTEGER[] NOT NULL,
    chart JSON,
    destination VARCHAR,
    status VARCHAR NOT NULL,
    not_before TIMESTAMPTZ,
    attempts INTEGER NOT NULL DEFAULT 0,
    reached VARCHAR[] NOT NULL DEFAULT [],
    error VARCHAR,
    rehearsal BOOLEAN NOT NULL
);

-- `reviewed` is the time from which the run recorded events.
CREATE TABLE store.runs (
    flow VARCHAR NOT NULL,
    as_of TIMESTAMPTZ NOT NULL,
    rehearsal BOOLEAN NOT NULL,
    finished TIMESTAMPTZ NOT NULL,
    status VARCHAR NOT NULL,
    problems VARCHAR[] NOT NULL,
    reviewed TIMESTAMPTZ,
    PRIMARY KEY (flow, as_of, rehearsal)
);

-- Series are named, not numbered, so that a calibration outlives an import that is undone.
CREATE TABLE store.calibrations (
    calibration INTEGER NOT NULL,
    station VARCHAR NOT NULL,
    instrument VARCHAR NOT NULL,
    parameter VARCHAR NOT NULL,
    since TIMESTAMPTZ NOT NULL,
    reference_station VARCHAR NOT NULL,
    reference_instrument VARCHAR NOT NULL,
    humidity_station VARCHAR,
    humidity_instrument VARCHAR,
    intercept DOUBLE NOT NULL,
    slope DOUBLE NOT NULL,
    humidity_slope DOUBLE NOT NULL,
    interaction DOUBLE NOT NULL,
    driest DOUBLE NOT NULL,
    usual DOUBLE NOT NULL,
    dampest DOUBLE NOT NULL,
    first TIMESTAMPTZ NOT NULL,
    tested_from TIMESTAMPTZ NOT NULL,
    last TIMESTAMPTZ NOT NULL,
    rmse_before DOUBLE NOT NULL,
    rmse_after DOUBLE NOT NULL,
    bias_before DOUBLE NOT NULL,
    bias_after DOUBLE NOT NULL,
    r2_before DOUBLE NOT NULL,
    r2_after DOUBLE NOT NULL,
    saved TIMESTAMPTZ NOT NULL,
    undone TIMESTAMPTZ
);

-- The value that each corrected measurement was delivered with, in the stored unit.
CREATE TABLE store.uncalibrated (
    series INTEGER NOT NULL,
    start TIMESTAMPTZ NOT NULL,
    minutes SMALLINT NOT NULL,
    delivered DOUBLE NOT NULL
);
