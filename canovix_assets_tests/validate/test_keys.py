import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from canovix_assets.normalize.distinct import Distinct
from canovix_assets.validate.keys import SeenKeys, fingerprints
from canovix_assets_tests.seeded import examples

names = st.none() | st.sampled_from(
    ["", "a", "a\0", "eight ch", "eight cha", "a name of several words", "a name of several wordz"]
)


@examples(100)
@given(st.lists(st.lists(st.tuples(names, st.none() | st.integers(-2, 2)), max_size=20), max_size=8))
def test_a_key_is_later_exactly_when_it_was_seen_before(blocks):
    seen, reference = SeenKeys(), set()
    for keys in blocks:
        parts = [pa.array([key[0] for key in keys], pa.string()), pa.array([key[1] for key in keys], pa.int64())]
        wanted = [key in reference or bool(reference.add(key)) for key in keys]

        assert seen.add(fingerprints([Distinct(part) for part in parts], salt=0)).tolist() == wanted
