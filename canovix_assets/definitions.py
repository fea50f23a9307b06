"""What Dagster loads: the assets of each config, and the jobs, sensors and schedule around them."""

import gc

from canovix_assets.orchestration.assembly import build_definitions
from canovix_assets.settings import Settings

# Every run builds these again. Searching them for garbage, of which they have none, took a fifth of the time.
gc.disable()
try:
    defs = build_definitions(Settings.from_environment())
finally:
    gc.freeze()
    gc.enable()
