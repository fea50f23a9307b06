"""However an institution lays its tables out, each is found with its own records, caption and unit."""

import random

import pytest

from canovix_assets.config.table import Format
from canovix_assets.layout.table import find_regions
from canovix_assets.layout.weights import WEIGHTS, Role
from canovix_assets_tests.layout.drawing import drawn
from canovix_assets_tests.layout.made_up_sheets import made_up_sheet
from canovix_assets_tests.seeded import seeds


@pytest.mark.parametrize("seed", seeds(4))
def test_every_table_has_its_records_caption_and_unit(seed):
    for number in range(seed * 50, seed * 50 + 50):
        made = made_up_sheet(random.Random(number))
        regions = find_regions(made.sheet, Format())
        assert not regions[0].reading.ambiguous, number
        found = [(region.title or "", region.captions.unit, region.records.tolist()) for region in regions]
        assert len(found) == len(made.tables), number
        for (title, *rest), (caption, *wanted) in zip(found, made.tables, strict=True):
            assert rest == wanted, number
            assert title.endswith(caption or ""), number


def test_each_row_has_a_role_and_a_reason():
    sheet = drawn(
        """
        . Situația fermelor
        . ||- ha -
        H Comuna|Mici|Mari
        H A|1|2
        N Județul Alba
        d Bistra|41|12
        N Ferme preluate de la
        d altă comună|17|9
        N Sursa: APIA
        """
    )
    [region] = find_regions(sheet, Format())
    roles = "TITLE TITLE HEADER CODE_ROW SECTION RECORD WRAPPED RECORD NOTE"
    assert " ".join(Role(role).name for role in region.reading.roles) == roles
    assert region.reading.reason(3) == "It counts the columns off"
    assert region.reading.reason(8) == "It starts as a footnote does"
    assert all(weight.reason for weight in WEIGHTS)
