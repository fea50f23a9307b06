"""Listening for requests."""

import logging
from collections.abc import Callable
from ipaddress import ip_address

import uvicorn

from canovix_assets.api.address import base_url
from canovix_assets.api.app import build_app
from canovix_assets.api.service import Service
from canovix_assets.ports import listen
from canovix_assets.settings import Settings

_GRACE_SECONDS = 3


def serve(host: str, port: int, is_public: bool, log_requests: bool, announce: Callable[[Service, str], None]) -> None:
    with listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        service = Service(Settings.from_environment(), is_public, ip_address(address).is_loopback)
        server = build_server(service, log_requests)
        announce(service, base_url(host, port))
        server.run([listener])


def build_server(service: Service, log_requests: bool = False) -> uvicorn.Server:
    config = uvicorn.Config(
        build_app(service),
        log_level="warning",
        access_log=log_requests,
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        ws="none",
    )
    logging.getLogger("uvicorn.access").setLevel(logging.INFO)
    logging.getLogger("uvicorn.access").addFilter(_without_query)
    return uvicorn.Server(config)


def _without_query(record: logging.LogRecord) -> bool:
    """A query string holds sign-in tokens, and what a journalist is looking for."""
    if isinstance(record.args, tuple):
        record.args = tuple(part.partition("?")[0] if isinstance(part, str) else part for part in record.args)
    return True
