# Deploys airwatch to a Prefect server with a process work pool; see docs/schedule.md.
# Runs use the workspace that AIRWATCH_WORKSPACE names in the worker's environment.
# Put no secret here: Prefect stores this file's values in clear.
name: airwatch

# The flows are installed with airwatch, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "."

# Without this, a power cut in mid-run would get every later run cancelled. It acts on the
# deployments that exist before each one is made, so deploy with --all and keep backfill last.
push:
  - airwatch.cli.slots.free_slots: {}

definitions:
  timezone: &timezone UTC  # set this to the workspace's time zone
  scheduled: &scheduled
    work_pool: &pool
      name: airwatch
    # After an outage every missed run starts at once. One is enough: it works from watermarks.
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW

deployments:
  - name: daily
    entrypoint: flows.daily:daily
    <<: *scheduled
    schedules:
      - {cron: "20 7 * * *", timezone: *timezone}

  - name: hourly
    entrypoint: flows.hourly:hourly
    <<: *scheduled
    schedules:
      - {cron: "40 * * * *", timezone: *timezone}

  - name: retrain
    entrypoint: flows.retrain:retrain
    <<: *scheduled
    schedules:
      - {cron: "50 7 * * 0", timezone: *timezone}

  - name: backfill
    entrypoint: flows.backfill:backfill
    work_pool: *pool
