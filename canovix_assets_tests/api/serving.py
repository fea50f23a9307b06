"""Starting the server in a thread, and talking to it."""

import json
import secrets
from contextlib import contextmanager
from decimal import Decimal
from threading import Thread

import httpx

from canovix_assets.api import keys
from canovix_assets.api.server import build_server
from canovix_assets.api.service import Service
from canovix_assets.ports import listen
from canovix_assets.settings import Settings


class Client(httpx.Client):
    """Sends a key of its own. `stranger` sends none."""

    def __init__(self, url, key):
        plain = {"base_url": url, "timeout": 60, "trust_env": False, "verify": False}
        super().__init__(headers={"Authorization": f"Bearer {key}"}, **plain)
        self.url, self.key, self.stranger = url, key, httpx.Client(**plain)

    def read(self, path, **parameters):
        response = self.get(f"/v1/{path}", params=parameters or None)
        assert response.status_code == 200, response.text
        return json.loads(response.text, parse_float=Decimal)

    def problem(self, path, **parameters):
        response = self.get(f"/v1/{path}", params=parameters or None)
        assert response.headers["content-type"] == "application/problem+json", response.text
        return response.status_code, response.json().get("parameter")

    def pages(self, path, **parameters):
        yield (page := self.read(path, **parameters))
        while page["next"]:
            yield (page := self.read(path, **parameters, cursor=page["next"]))


@contextmanager
def serving(project, **options):
    service = Service(Settings(project.home.path, project.configs, database_url=_database(project)), **options)
    server, listener = build_server(service), listen("127.0.0.1", 0)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    thread = Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        with Client(url, keys.create(project.home, secrets.token_hex(4))) as client, client.stranger:
            yield client
    finally:
        server.should_exit = True
        thread.join()
        service.home.close()


def _database(project):
    engine = project.home.engine
    return None if engine.name == "sqlite" else engine.url.render_as_string(hide_password=False)
