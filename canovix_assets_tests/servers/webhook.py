"""A receiver for Apprise's `json://` notifications."""

import json

from canovix_assets_tests.servers.loopback import LoopbackServer


class Webhook(LoopbackServer):
    def __init__(self):
        super().__init__()
        #: Each has `title`, `message` and `type` (failure or success).
        self.messages = []
        self.down = False
        self.apprise_url = f"json://127.0.0.1:{self.port}/alerts"

    def answer(self, exchange):
        body = exchange.rfile.read(int(exchange.headers["Content-Length"]))
        if not self.down:
            self.messages.append(json.loads(body))
        exchange.reply(503 if self.down else 200)
