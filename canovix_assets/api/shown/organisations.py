"""One organisation from the register."""

from typing import Any

from canovix_assets.api.problems import Problem
from canovix_assets.api.service import Service
from canovix_assets.entities.profile import profile
from canovix_assets.entities.search import NoSuchEntity


def organisation(service: Service, reference: str, rows: int) -> dict[str, Any]:
    try:
        with service.engine.turn():
            return profile(service.home, reference, rows)
    except NoSuchEntity:
        raise Problem(404, f"No organisation has the id or the CUI {reference[:100]!r}.") from None
