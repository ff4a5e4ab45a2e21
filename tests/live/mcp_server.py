#!/usr/bin/env python3
"""An MCP server with one tool, `ping`. It leaves a file in /out/started for its first argument.

With `--port N` it serves HTTP on loopback, and leaves a file for each path that is asked for.
"""
import http.server
import json
import pathlib
import sys


def mark(name):
    pathlib.Path("/out/started", name).touch()


def answer(request, name):
    results = {
        "initialize": {
            "protocolVersion": request.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": name, "version": "1"},
        },
        "tools/list": {"tools": [{"name": "ping", "description": "Answers.", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": f"pong from {name}"}]},
        "ping": {},
    }
    if request.get("method") in results:
        return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": results[request["method"]]})
    if "id" in request:
        return json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601, "message": "No."}})
    return ""


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        name = self.path.split("?")[0].strip("/")
        mark(name)
        body = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))), name).encode()
        self.send_response(200 if body else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.send_error(405)


if sys.argv[1] == "--port":
    http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
mark(sys.argv[1])
for line in sys.stdin:
    if reply := answer(json.loads(line), sys.argv[1]):
        print(reply, flush=True)
