"""The order of releases as SQL macros, since a release's key is text and `2025` sorts before `2025-S1`."""

_PERIOD = r"regexp_extract(key, '^(\d{4}(-\d{4}|-Q[1-4]|-S[12]|-(0[1-9]|1[0-2])(-\d\d)?)?)(\D|$)', 1)"
#: The period's last month, its last day (99 for a whole month) and its length in months.
_END = f"""CASE
    WHEN {_PERIOD} = '' THEN 'z'
    WHEN length({_PERIOD}) = 10 THEN key[:10]
    WHEN length({_PERIOD}) = 9 THEN printf('%s-12-99 %06d', key[6:9], 12 * (key[6:9]::INT - key[:4]::INT + 1))
    WHEN length({_PERIOD}) = 4 THEN key[:4] || '-12-99 000012'
    WHEN key[6] = 'S' THEN printf('%s-%02d-99 000006', key[:4], 6 * key[7]::INT)
    WHEN key[6] = 'Q' THEN printf('%s-%02d-99 000003', key[:4], 3 * key[7]::INT)
    ELSE key[:7] || '-99 000001' END"""
_PADDED = r"regexp_replace(regexp_replace(key, '(\d+)', repeat('0', 40) || '\1', 'g'), '0*(\d{40})', '\1', 'g')"
#: A text that sorts as `release_keys.release_order` does. A test holds the two to one order.
_ORDER = f"({_END} || ' ' || {_PADDED} || ' ' || key)"

MACRO_NAMES = ("release_order", "newest_release")
# Neither calls the other, since a macro of an attached database is not found by its bare name.
CREATE_MACROS = f"""CREATE OR REPLACE MACRO main.release_order(key) AS {_ORDER};
    CREATE OR REPLACE MACRO main.newest_release(key) AS arg_max(key, {_ORDER})"""
