"""Listening on a port, and reaching what listens there."""

import errno
import socket

from canovix_assets.errors import Unavailable

LOOPBACK = "127.0.0.1"


def listen(host: str, port: int, option: str = "--port") -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as fault:
        if getattr(fault, "errno", None) == errno.EADDRINUSE:
            raise Unavailable(f"Port {port} is taken. Stop what uses it, or choose another with {option}.") from None
        reason = str(getattr(fault, "strerror", fault)).partition(" (")[0]
        raise Unavailable(f"Cannot listen on {host}, port {port}: {reason}. Check {option} and --host.") from None


def reachable(host: str) -> str:
    """An address of this machine at which a server that listens on `host` answers."""
    return {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
