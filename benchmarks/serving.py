"""Compare `gistmill serve` under 16 loopback clients with `gistmill summarize` on the same input.

The clients share the machine's cores with the server.
"""

import argparse
import json
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path

import numpy as np
import psutil

from gistmill.corpus.pairs import read_pairs
from timing import GISTMILL_COMMAND, run_command, write_documents

CLIENT_COUNT = 16


def measure_summarize(texts: list[str], model: str) -> tuple[float, list[str]]:
    with tempfile.TemporaryDirectory() as directory:
        path = write_documents(Path(directory, "documents.jsonl"), texts)
        start_time = time.perf_counter()
        lines = run_command([*GISTMILL_COMMAND, "summarize", path, "--jsonl", "--model", model])
    return time.perf_counter() - start_time, [
        json.loads(line)["summary"] for line in lines.splitlines()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--model", default="article-fast")
    parser.add_argument("--requests", type=int, default=10_000)
    args = parser.parse_args()
    texts = [pair.document for pair in islice(read_pairs(args.pairs), args.requests)]
    seconds, expected = measure_summarize(texts, args.model)
    print(f"Command: {len(texts) / seconds:.1f} documents/s")

    command = [*GISTMILL_COMMAND, "serve", "--model", args.model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        port, thread_state = int(server.stderr.readline().rpartition(":")[2]), threading.local()

        def send_request(text: str) -> tuple[float, str | None]:
            if not hasattr(thread_state, "connection"):
                thread_state.connection = HTTPConnection("127.0.0.1", port)
            body, start_time = json.dumps({"text": text}).encode(), time.perf_counter()
            thread_state.connection.request(
                "POST", "/summarize", body, {"Content-Type": "application/json"}
            )
            response = json.load(thread_state.connection.getresponse())
            return time.perf_counter() - start_time, response.get("summary")

        try:
            single_client_latencies = [send_request(text)[0] for text in texts[:60]]
            responses, memory_sizes, start_time = [], [], time.perf_counter()
            with ThreadPoolExecutor(CLIENT_COUNT) as clients:
                for response in clients.map(send_request, texts):
                    responses.append(response)
                    if len(responses) % (len(texts) // 5) == 0:
                        memory_sizes.append(psutil.Process(server.pid).memory_info().rss // 10**6)
            server_seconds = time.perf_counter() - start_time
        finally:
            server.terminate()
    latencies, summaries = zip(*responses, strict=True)
    median, p99 = 1000 * np.percentile(latencies, [50, 99])
    print(f"Server: {len(texts) / server_seconds:.1f} documents/s ({seconds / server_seconds:.0%})")
    print(f"Latency: median {median:.0f} ms, 99th percentile {p99:.0f} ms")
    print(f"With one client: median {1000 * np.median(single_client_latencies):.1f} ms")
    mismatch_count = sum(actual != text for actual, text in zip(summaries, expected, strict=True))
    print(f"Errors: {summaries.count(None)}. Mismatches with the command: {mismatch_count}")
    print(f"MB after each fifth of the requests: {memory_sizes}")


if __name__ == "__main__":
    main()
