"""A language model's service, which speaks OpenAI's chat protocol and Bedrock's, and says what it is told to."""

import json
import time

from canovix_assets_tests.servers.loopback import LoopbackServer


class ModelService(LoopbackServer):
    def __init__(self, tls=None):
        super().__init__(tls)
        self.says = '{"findings": []}'
        #: What happens to each of the next requests: an HTTP status, "hang", "cut" or "html".
        self.faults = []
        #: Each request's path, Authorization header and body.
        self.requests = []
        self.last_headers = None

    def proposes(self, *proposals):
        keys = ("column", "errorType", "description", "predicate")
        self.says = json.dumps({"findings": [dict(zip(keys, each, strict=True)) for each in proposals]})

    def answer(self, exchange):
        body = exchange.rfile.read(int(exchange.headers["Content-Length"])).decode()
        self.requests.append((exchange.path, exchange.headers["Authorization"], body))
        self.last_headers = exchange.headers
        fault = self.faults.pop(0) if self.faults else None
        headers = {"Content-Type": "application/json", "retry-after-ms": "1"}
        if isinstance(fault, int):
            return exchange.reply(fault, json.dumps({"message": exchange.headers["Authorization"]}).encode(), headers)
        if fault == "html":
            return exchange.reply(200, b"<html>Sign in</html>", {"Content-Type": "text/html"})
        if fault == "hang":
            time.sleep(1)
        if exchange.path.endswith("/v1/auths/ldap"):
            reply = {"token": f"token-{len(self.requests)}"}
        elif exchange.path.endswith("/converse"):
            reply = {"output": {"message": {"role": "assistant", "content": [{"text": self.says}]}}}
        else:
            reply = {"choices": [{"index": 0, "message": {"role": "assistant", "content": self.says}}]}
        return exchange.reply(200, json.dumps(reply).encode(), headers, cut=fault == "cut")
