# `canovix up` gives these settings to the Dagster instance that it keeps in the home.
telemetry:
  enabled: false
nux:
  enabled: false

concurrency:
  runs:
    # One load already uses every core. A second keeps a slow download from holding up the rest.
    max_concurrent_runs: 2

run_queue:
  dequeue_interval_seconds: 1
  # A run that meets a reload of the configs waits for it, and does not fail.
  max_user_code_failure_retries: 3
  user_code_failure_retry_delay: 10

# A run that was killed is repeated. One that failed its gate would only fail again.
run_retries:
  enabled: true
  max_retries: 2
  retry_on_asset_or_op_failure: false
run_monitoring:
  enabled: true
  start_timeout_seconds: 600
  max_runtime_seconds: 86400

# Runs report through their event logs, so capturing their output would only cost two more processes each.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

retention:
  sensor:
    purge_after_days: {skipped: 2, failure: 30, success: 365}
