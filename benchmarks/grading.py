"""`grade` at 16 calls at a time against one, with replies that take 200 ms."""

import json
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.harness import Row, timed
from evalstore import Store

CALLS, ALONE = 800, 100
REPLY = json.dumps({"choices": [{"message": {"content": "4"}, "finish_reason": "stop"}]}).encode()


class Judge(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(0.2)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(REPLY)))
        self.end_headers()
        self.wfile.write(REPLY)

    def log_message(self, *arguments: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    daemon_threads, request_queue_size = True, 64


def run(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder, Server(("127.0.0.1", 0), Judge) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        store = Store(Path(folder) / "graded.duckdb", quiet=True)
        for kind in ("articles", "summaries"):
            store.ingest(kind, data / "summeval" / f"{kind}.csv")

        def seconds(calls: int, concurrency: int) -> float:
            options = {"base_url": f"http://127.0.0.1:{server.server_port}/v1", "limit": calls}
            took, done = timed(
                lambda: store.grade("relevance", model="m", concurrency=concurrency, **options)
            )
            assert done["calls"].item() == calls
            return took

        alone, together = seconds(ALONE, 1) * CALLS / ALONE, seconds(CALLS, 16)
        server.shutdown()
    work = f"`grade`: {CALLS} calls of 200 ms, 16 at a time"
    return [Row(work, together, f"One at a time, extrapolated from {ALONE}", alone)]
