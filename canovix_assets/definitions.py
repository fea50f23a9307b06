"""What Dagster loads: the assets of each config, and the jobs, sensors and schedule around them."""

from canovix_assets.orchestration.assembly import build_definitions
from canovix_assets.settings import Settings

defs = build_definitions(Settings.from_environment())
