"""What holds for every request and response: the host, the proxy's prefix and the browser's policies."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from canovix_assets.api.problems import Problem
from canovix_assets.api.responses import problem_response
from canovix_assets.api.service import Service

_POLICIES = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    # A proxy must not hand one visitor's answer to another, and a browser must ask whether its copy still holds.
    "Cache-Control": "private, no-cache",
}
_WRONG_HOST = Problem(400, "This server does not answer to that host. Behind a proxy, set CANOVIX_PUBLIC_URL.", "Host")


class Guard:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app, self.service = app, service
        self.public = urlsplit(service.url or "")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _POLICIES.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        app = self.app if self._is_meant_for_us(Headers(scope=scope)) else problem_response(_WRONG_HOST)
        return await app(self._routed(scope), receive, send_guarded)

    def _is_meant_for_us(self, headers: Headers) -> bool:
        """A web page can point its own name at 127.0.0.1 and read what answers there, but it holds no key."""
        if not self.service.is_local or headers.get("authorization", "").lower().startswith("bearer "):
            return True
        with suppress(ValueError):
            name = urlsplit(f"//{headers.get('host', 'localhost')}").hostname or ""
            return name in ("localhost", self.public.hostname) or name.endswith(".localhost") or bool(ip_address(name))
        return False

    def _routed(self, scope: Scope) -> Scope:
        """Some proxies pass their prefix on and some strip it. HEAD is a GET whose body the server drops."""
        prefix, path, is_head = self.public.path, scope["path"], scope["method"] == "HEAD"
        return {
            **scope,
            "root_path": prefix,
            "path": path if path.startswith(f"{prefix}/") else f"{prefix}{'/' if path == prefix else path}",
            "method": "GET" if is_head else scope["method"],
            "is_head": is_head,
        }
