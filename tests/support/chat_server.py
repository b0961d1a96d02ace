"""A mock of a chat API, on loopback."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


class Chat(BaseHTTPRequestHandler):
    """The server's `reply` gives the status and finish reason for the request of that number."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(asked)
        status, reason = self.server.reply(len(self.server.requests))
        message = {"role": "assistant", "content": "The second looks best.\nMove: 2"}
        choice = {"index": 0, "finish_reason": reason, "message": message}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After", "0.01")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def chat_server():
    with HTTPServer(("127.0.0.1", 0), Chat) as server:
        server.requests, server.reply = [], lambda _: (200, "stop")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
