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

CREATE VIEW calibrations AS FROM store.calibrations;
