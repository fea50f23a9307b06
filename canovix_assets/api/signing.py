"""Values that the server hands out and later trusts: cursors, sign-in links and sessions."""

import hashlib
import secrets
import time
from datetime import timedelta
from typing import Any, NamedTuple

from itsdangerous import BadData, URLSafeSerializer, URLSafeTimedSerializer, base64_decode, base64_encode

from canovix_assets.store import state
from canovix_assets.store.home import Home

#: A cursor has no age: it lasts as long as its runs.
LIVES = {"link": timedelta(days=1), "session": timedelta(days=30)}
_GENERATION = "sign_in_generation"
#: The digest of each cookie that was signed out, with the time after which it is too old anyway.
_ENDED_SESSIONS = "ended_sessions"


class SignedIn(NamedTuple):
    #: The key that the session was opened with and ends with. None for the owner's link.
    key_digest: str | None


def sign(home: Home, purpose: str, value: object) -> str:
    return str(_serializer(home, purpose).dumps(value))


def unsign(home: Home, purpose: str, token: str) -> Any:
    """None for a token that is altered, too old, or made for another purpose or home."""
    age = {"max_age": LIVES[purpose].total_seconds()} if purpose in LIVES else {}
    try:
        value = _serializer(home, purpose).loads(token, **age)
    except BadData:
        return None
    # Base64 has spare bits at its end, so a changed last letter can decode to the same signature.
    signature = token.rpartition(".")[2]
    return value if base64_encode(base64_decode(signature)).decode() == signature else None


def _serializer(home: Home, purpose: str) -> Any:
    kind = URLSafeTimedSerializer if purpose in LIVES else URLSafeSerializer
    method = {"digest_method": hashlib.sha256, "key_derivation": "hmac"}
    return kind(home.secret, f"canovix.api.{purpose}", signer_kwargs=method)


def generation(home: Home) -> int:
    """Links and sessions hold this number, so raising it ends them all."""
    with home.read() as connection:
        return int(state.get(connection, _GENERATION) or 0)


def sign_everyone_out(home: Home) -> None:
    with home.write() as connection:
        state.put(connection, _GENERATION, state.next_number(connection))


def sign_in_link(home: Home, base_url: str) -> str:
    return f"{base_url}/sign-in?token={sign(home, 'link', generation(home))}"


def new_session(home: Home, key_digest: str | None = None) -> str:
    """The value of a session cookie. Each is different, so that signing one out leaves the others."""
    return sign(home, "session", [generation(home), key_digest, secrets.token_hex(8)])


def read_session(home: Home, cookie: str) -> SignedIn | None:
    """None for a cookie that is forged, too old, or signed out."""
    session = unsign(home, "session", cookie)
    if not session or session[0] != generation(home):
        return None
    with home.read() as connection:
        ended = state.get(connection, _ENDED_SESSIONS) or {}
    return None if _digest(cookie) in ended else SignedIn(session[1])


def end_session(home: Home, cookie: str) -> None:
    """Make a session cookie worthless, wherever copies of it are."""
    if read_session(home, cookie) is None:
        return
    now = time.time()
    with home.write() as connection:
        ended = state.get(connection, _ENDED_SESSIONS) or {}
        ended = {digest: expiry for digest, expiry in ended.items() if expiry > now}
        ended[_digest(cookie)] = now + LIVES["session"].total_seconds()
        state.put(connection, _ENDED_SESSIONS, ended)


def _digest(cookie: str) -> str:
    return hashlib.sha256(cookie.encode()).hexdigest()[:32]
