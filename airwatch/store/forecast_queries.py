"""Quick answers about forecasts and models. Nothing here needs pandas."""

LATEST = """
SELECT station, parameter, statistic, day, lead, round(forecast, 1) AS forecast,
    round(lower, 1) AS lower, round(upper, 1) AS upper, round(probability, 2) AS probability,
    model, issued, driver, rehearsal
FROM store.forecasts SEMI JOIN (
    SELECT issued, rehearsal FROM store.forecasts ORDER BY rehearsal, issued DESC LIMIT 1
) USING (issued, rehearsal)
WHERE station = coalesce($station, station) AND parameter = coalesce($parameter, parameter)
ORDER BY station, parameter, statistic, lead
"""

MODELS = """
SELECT name, version, method, action, reason, trained, data_to,
    round((scores ->> 'rmse_1')::DOUBLE, 1) AS rmse,
    round((scores ->> 'persistence_rmse_1')::DOUBLE, 1) AS persistence,
    round((scores ->> 'climatology_rmse_1')::DOUBLE, 1) AS climatology,
    round((scores ->> 'coverage')::DOUBLE, 2) AS coverage,
    bool_or(state IS NOT NULL) OVER (PARTITION BY name, trained, rehearsal) AS kept,
    pinned, rehearsal, scores
FROM store.models WHERE name = coalesce($name, name)
QUALIFY coalesce(created >= $start::TIMESTAMPTZ, true)
    AND coalesce(created < $end::TIMESTAMPTZ, true)
    AND (coalesce($name, $start::VARCHAR, $end::VARCHAR) IS NOT NULL
        OR row_number() OVER (PARTITION BY name ORDER BY rehearsal, version DESC) = 1)
ORDER BY name, version
"""

# Persistence is the day before the issue, so both are scored only where that day has a value.
ISSUED = """
WITH verified AS (
    SELECT f.*, forecast - observed AS error, observed - CASE statistic
        WHEN 'mean' THEN mean WHEN 'max_1h' THEN max_1h ELSE max_8h END AS change
    FROM forecasts f JOIN daily d
        ON (d.station, d.parameter, d.day) = (f.station, f.parameter, f.day - f.lead)
    WHERE f.day < current_date AND change IS NOT NULL
        AND coalesce($name = concat_ws(' ', 'forecast', f.parameter, statistic), true)
        AND coalesce(issued >= $start::TIMESTAMPTZ, true)
        AND coalesce(issued < $end::TIMESTAMPTZ, true)
)
SELECT parameter, statistic, lead, model, count(*) AS rows, round(sqrt(avg(error ** 2)), 1) AS rmse,
    round(sqrt(avg(change ** 2)), 1) AS persistence, round(avg(abs(error)), 1) AS mae,
    round(avg(error), 1) AS bias,
    round(avg((observed BETWEEN lower AND upper)::INTEGER), 2) AS coverage, rehearsal
FROM verified GROUP BY ALL ORDER BY rehearsal, parameter, statistic, lead, model
"""
