"""From a place's name to its SIRUTA code."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from canovix_assets.errors import Refused
from canovix_assets.semantics.counties import Counties
from canovix_assets.semantics.lookups import SIRUTA_DATASET
from canovix_assets.semantics.place_names import PlaceName, is_spelling_of, read_place_name, skeleton
from canovix_assets.semantics.spelling import the_one
from canovix_assets.semantics.values import REMEMBERED, as_text, each

_COLUMNS = ("siruta", "name", "parent_siruta", "level")
_COUNTY, _UAT, _LOCALITY = "123"


class Place(NamedTuple):
    code: str
    name: str
    county: str | None
    is_uat: bool
    #: The commune or town that it lies in, or is.
    uat_code: str
    uat_name: str


class Localities:
    def __init__(self, siruta: pa.Table | None, counties: Counties, level: str) -> None:
        self._wants_uat = level == "uat"
        self._county = lru_cache(REMEMBERED)(counties.find)
        self._code = lru_cache(REMEMBERED)(self._find)
        self._uats: set[str] = set()
        self._places: dict[str, list[Place]] = defaultdict(list)
        for place in self._read(_checked(siruta)):
            self._places[skeleton(place.name)].append(place)
            if place.is_uat:
                self._uats.add(place.code)

    def codes(self, names: pa.Array, within: pa.Array | None) -> pa.Array:
        """`within` holds counties in any spelling, or the SIRUTA codes of communes and towns."""
        if within is None:
            return each(lambda name: self._code(name, None), as_text(names))
        areas = [area if area in self._uats else area and self._county(area) for area in as_text(within).to_pylist()]
        pairs = zip(as_text(names).to_pylist(), areas, strict=True)
        return pa.array([self._code(name, area) if name and area else None for name, area in pairs], pa.string())

    def _read(self, siruta: pa.Table) -> Iterator[Place]:
        rows = list(zip(*(as_text(siruta[name].combine_chunks()).to_pylist() for name in _COLUMNS), strict=True))
        counties = {code: self._county(name) for code, name, _, level in rows if name and level == _COUNTY}
        uats = {}
        for code, name, parent, level in rows:
            if name and level == _UAT:
                own = read_place_name(name).name
                uats[code] = Place(code, own, counties.get(parent), True, code, own)
        yield from uats.values()
        for code, name, parent, level in rows:
            if name and level == _LOCALITY and parent in uats:
                place = uats[parent]._replace(code=code, name=read_place_name(name).name, is_uat=False)
                # Bucharest's sectors have town halls of their own, and the city has no other parts.
                if place.county == "B":
                    yield place._replace(is_uat=True, uat_code=code)
                yield place
        yield from (uat._replace(is_uat=False) for uat in uats.values() if uat.county == "B")

    def _find(self, text: str, area: str | None) -> str | None:
        wanted = read_place_name(text)
        alike = [
            place for place in self._places.get(skeleton(wanted.name), ()) if is_spelling_of(wanted.name, place.name)
        ]
        if area:
            alike = [place for place in alike if area in (place.county, place.uat_code)]
        if wanted.county:
            alike = [place for place in alike if place.county == self._county(wanted.county)]
        if wanted.uat:
            alike = [place for place in alike if is_spelling_of(wanted.uat, place.uat_name)]
        for is_uat in self._levels(wanted):
            if fits := [place for place in alike if place.is_uat == is_uat]:
                return the_one(place.uat_code if self._wants_uat else place.code for place in fits)
        return None

    def _levels(self, wanted: PlaceName) -> tuple[bool, ...]:
        """Whether to look among communes and towns (True) or villages (False), in order."""
        if not self._wants_uat or wanted.is_village:
            return (False,)
        return (True,) if wanted.uat == wanted.name else (True, False)


def _checked(siruta: pa.Table | None) -> pa.Table:
    if siruta is None:
        raise Refused(
            f"`canonical: locality` looks places up in the dataset {SIRUTA_DATASET!r}, which is not loaded. "
            f"Run `canovix ingest {SIRUTA_DATASET}` first. `clean` reads no dataset, so use a config."
        )
    if missing := [name for name in _COLUMNS if name not in siruta.column_names]:
        raise Refused(
            f"`canonical: locality` needs the column {missing[0]!r} of the dataset {SIRUTA_DATASET!r}. "
            f"Declare it as the shipped {SIRUTA_DATASET}.yaml does, and load that dataset again."
        )
    return siruta
