-- What users query. Run again after every migration.

CREATE OR REPLACE VIEW readings AS
SELECT s.station, s.instrument, s.parameter, m.start, m.minutes, m.samples, m.value, p.unit,
    m.raw_value, m.raw_unit,
    CASE WHEN m.ratified THEN 'ratified' ELSE 'provisional' END AS stage,
    CASE WHEN m.flag = 'invalid' THEN m.flag ELSE coalesce(f.flag, m.flag) END AS flag,
    coalesce(m.reason, f.reason) AS reason, s.low_cost, m.batch, b.arrived
FROM store.measurements m
JOIN store.series s USING (series)
JOIN store.parameters p USING (parameter)
JOIN store.batches b USING (batch)
LEFT JOIN store.flags f USING (series, start, minutes);

CREATE OR REPLACE VIEW samples AS
SELECT s.station, s.instrument, s.parameter, m.start, m.minutes, m.value, p.unit,
    m.raw_value, m.raw_unit, m.flag, m.reason, m.batch
FROM store.samples m
JOIN store.series s USING (series)
JOIN store.parameters p USING (parameter);

CREATE OR REPLACE VIEW history AS
SELECT s.station, s.instrument, s.parameter, m.start, m.minutes, m.value, m.raw_value, m.raw_unit,
    CASE WHEN m.ratified THEN 'ratified' ELSE 'provisional' END AS stage, m.flag,
    m.batch, b.arrived, m.superseded_by, later.arrived AS superseded
FROM store.superseded m
JOIN store.series s USING (series)
JOIN store.batches b USING (batch)
JOIN store.batches later ON later.batch = m.superseded_by;

CREATE OR REPLACE VIEW stations AS FROM store.stations;
CREATE OR REPLACE VIEW batches AS FROM store.batches;
CREATE OR REPLACE VIEW daily AS FROM store.daily;
CREATE OR REPLACE VIEW forecasts AS FROM store.forecasts;
CREATE OR REPLACE VIEW regimes AS FROM store.regimes;
CREATE OR REPLACE VIEW models AS SELECT * EXCLUDE (state) FROM store.models;
CREATE OR REPLACE VIEW runs AS SELECT * EXCLUDE (reviewed) FROM store.runs;

CREATE OR REPLACE VIEW quarantine AS
SELECT source, "row", reason, line, batch FROM store.quarantine;

CREATE OR REPLACE VIEW events AS
SELECT kind, station, parameter, started, ended, detail, level, stations, detected, id, rehearsal
FROM store.events;

CREATE OR REPLACE VIEW alerts AS
SELECT created, rule, change, subject, body, destination, status, attempts, error, events, id,
    rehearsal
FROM store.outbox;
