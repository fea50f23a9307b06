"""Tax ids, phone numbers and domains in one form each. The common spellings never leave Arrow."""

import re
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.normalize.buffers import byte_view, flags, only
from canovix_assets.semantics.values import redo

_CUI = r"(?i)^(?:c\.?[ui]\.?[if]\.?|cod fiscal)?[: ]*(?:RO?)?[- ]*0*(?P<value>[1-9](?: ?\d){1,9})(?:[.,]00?)?$"
_CUI_WEIGHTS = np.array([7, 5, 3, 2, 1, 7, 5, 3, 2], np.uint16)

_LABEL = r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
_BARE_DOMAIN = rf"^(?:{_LABEL}\.)+[a-z]{{2,}}$"
_HOST = re.compile(
    r"(?:[a-z]+:/+|https?//|mailto:)*(?:[^/@]+@)?(?:www\d?\.)?+"
    r"((?:[^\W_](?:[\w-]*[^\W_])?\.)+(?:[^\W\d_]{2,}|xn--[a-z0-9]+))\.?(?::\d+)?(?:[/?#\\].*)?"
)


def cui(text: pa.Array) -> pa.Array:
    """The tax id's digits, where its check digit is right."""
    digits = pc.ascii_ltrim(text, "RO0 ")
    is_plain = pc.ascii_is_decimal(digits)
    if is_plain.false_count:
        is_odd = pc.invert(is_plain)
        tidied = pc.replace_substring(_extract(text.filter(is_odd), _CUI), " ", "")
        digits = pc.replace_with_mask(digits, is_odd, tidied)
    lengths = np.diff(byte_view(digits)[0])
    is_valid = flags(digits.is_valid()) & (lengths >= 2) & (lengths <= 10)
    rows = byte_view(pc.ascii_lpad(digits.filter(is_valid), 10, "0"))[1].reshape(-1, 10) - np.uint8(ord("0"))
    is_valid[is_valid] = rows[:, :-1] @ _CUI_WEIGHTS * 10 % 11 % 10 == rows[:, -1]
    return only(digits, is_valid)


def register_number(text: pa.Array) -> pa.Array:
    """A trade register number in the form `J40/15812/2017`, which the register is rewriting as `J2017015812405`.

    The new form is the letter, the year, six digits of the number, the county and a check digit. Text in neither form
    is kept, so that the result can be a key.
    """
    text = pc.ascii_upper(pc.replace_substring(text, " ", ""))
    text = pc.replace_substring_regex(text, r"^([JFC])(\d{4})(\d{6})(\d\d)\d$", r"\1\4/\3/\2")
    return pc.replace_substring_regex(text, r"^([JFC])0*(\d+)/0*(\d+)/(?:\d\d\.\d\d\.)?(\d{4})$", r"\1\2/\3/\4")


def phone(text: pa.Array) -> pa.Array:
    """E.164. A number with no country code is Romanian, even when a spreadsheet has dropped its zero."""
    digits = text
    for separator in " .-/()":
        if (byte_view(digits)[1] == ord(separator)).any():
            digits = pc.replace_substring(digits, separator, "")
    national = pc.utf8_slice_codeunits(digits, -9)
    is_romanian = pc.and_(
        pc.match_substring_regex(digits, r"^(?:(?:\+|00?)?40)?0?\d{9}$"),
        pc.match_substring_regex(national, _romanian_plan()),
    )
    numbers = pc.binary_join_element_wise("+40", only(national, flags(is_romanian)), "")
    # Bare digits that miss the plan are settled too: a local number lacks its area code.
    is_settled = pc.or_(is_romanian, pc.match_substring_regex(digits, r"^(?:(?:0?[1-9]|\+40)\d{0,9}|\D*)$"))
    return redo(numbers, pc.invert(is_settled), _phone_in_text, text)


@cache
def _romanian_plan() -> str:
    from phonenumbers import PhoneMetadata

    plan = PhoneMetadata.metadata_for_region("RO")
    kinds = ("fixed_line", "mobile", "toll_free", "premium_rate", "shared_cost", "uan")
    return f"^(?:{'|'.join(getattr(plan, kind).national_number_pattern for kind in kinds)})$"


def _phone_in_text(text: str) -> str | None:
    from phonenumbers import PhoneNumberFormat, PhoneNumberMatcher, format_number

    found = {format_number(match.number, PhoneNumberFormat.E164) for match in PhoneNumberMatcher(text, "RO")}
    return found.pop() if len(found) == 1 else None


def domain(text: pa.Array) -> pa.Array:
    """The host of a URL or an e-mail address, in lower case and without `www.`."""
    text = pc.utf8_lower(text)
    hosts = pc.replace_substring_regex(text, r"^(?:https?://|[\w.+-]+@)?(?:www\d?\.)?", "", max_replacements=1)
    hosts = pc.replace_substring_regex(hosts, r"/[^ ,;|@]*$", "", max_replacements=1)
    is_bare = pc.match_substring_regex(hosts, _BARE_DOMAIN)
    return redo(only(hosts, flags(is_bare)), pc.and_not(pc.match_substring(text, "."), is_bare), _domain_in_text, text)


def _domain_in_text(text: str) -> str | None:
    between = r"[\s,;|/]+" if "@" in text and "//" not in text else r"[\s,;|]+"
    words = [word.strip("<>()[]\"'") for word in re.split(between, text)]
    hosts = [_HOST.fullmatch(word) for word in words if word.strip("/-") and not word.endswith(":")]
    # Any other word may be part of the address, as in `primaria x.ro`.
    found = {host and host[1] for host in hosts}
    return found.pop() if len(found) == 1 else None


def _extract(text: pa.Array, pattern: str) -> pa.Array:
    return pc.struct_field(pc.extract_regex(text, pattern), "value")
