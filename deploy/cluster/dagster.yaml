# Several machines: put this in place of the project's dagster.yaml. Keys that it leaves out keep their defaults.
storage:
  postgres:
    postgres_url: {env: DAGSTER_DATABASE_URL}

run_launcher:
  module: dagster_celery.launcher
  class: CeleryRunLauncher
  config:
    broker: {env: CELERY_BROKER_URL}
    backend: {env: CELERY_RESULT_BACKEND}

concurrency:
  runs:
    # Set it to the number of workers. A run that waits in the broker counts towards its start timeout.
    max_concurrent_runs: 2

# Celery does not say when a worker's machine has died. Its run is failed at these limits, and then repeated.
run_monitoring:
  enabled: true
  start_timeout_seconds: 600
  max_runtime_seconds: 7200
  poll_interval_seconds: 30
  max_resume_run_attempts: 0
