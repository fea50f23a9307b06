"""What Dagster loads: the assets of each config, and the jobs, sensors and schedule around them."""

import gc
import multiprocessing
import os

from canovix_assets.settings import Settings
from canovix_assets.tuning import UNDER_UP, leave_out_pandas, reuse_freed_memory

if UNDER_UP in os.environ:
    leave_out_pandas()
    # The code server starts each run as its child. It lives on itself, and so must give its memory back.
    if multiprocessing.parent_process():
        reuse_freed_memory()

# Every run imports and builds these again. Searching them for garbage, of which they have none, took a fifth as long.
gc.disable()
try:
    from canovix_assets.orchestration.assembly import build_definitions

    defs = build_definitions(Settings.from_environment())
finally:
    gc.freeze()
    gc.enable()
