# Deploys airwatch to a Prefect server with a process work pool; see docs/running.md.
# Runs use the workspace that AIRWATCH_WORKSPACE names in the worker's environment.
# Put no secret here: Prefect stores this file's values in clear.
name: airwatch

# The flows are installed with airwatch, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "."

definitions:
  timezone: &timezone UTC  # set this to the workspace's time zone
  common: &common
    work_pool:
      name: airwatch
    # After an outage every missed run starts at once. One is enough: it works from watermarks.
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW

deployments:
  - name: daily
    entrypoint: flows.daily:daily
    <<: *common
    schedules:
      - {cron: "20 7 * * *", timezone: *timezone}

  - name: hourly
    entrypoint: flows.hourly:hourly
    <<: *common
    schedules:
      - {cron: "40 * * * *", timezone: *timezone}

  - name: retrain
    entrypoint: flows.retrain:retrain
    <<: *common
    schedules:
      - {cron: "50 7 * * 0", timezone: *timezone}

  - name: backfill
    entrypoint: flows.backfill:backfill
    <<: *common
