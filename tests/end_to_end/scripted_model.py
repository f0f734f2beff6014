"""Run a Claude Code client against a scripted model on the loopback, and keep what the model was sent.

python scripted_model.py CLIENT REQUESTS-FILE COMMAND...

The model runs each command with the Bash tool, and from then on only says "Done."
"""

import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

client, log, *commands = sys.argv[1:]


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with open(log, "a") as file:
            print(json.dumps(request.get("messages")), file=file)
        name = os.urandom(6).hex()
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        if commands and request.get("tools"):
            block = {"type": "tool_use", "id": f"toolu_{name}", "name": "Bash", "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": commands.pop(0)})}
        usage = {"input_tokens": 10, "output_tokens": 5}
        message = {
            "id": f"msg_{name}",
            "role": "assistant",
            "model": request["model"],
            "content": [],
            "usage": usage,
        }
        ending = {"stop_reason": "end_turn" if block["type"] == "text" else "tool_use"}
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in (
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": usage},
            {"type": "message_stop"},
        ):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
Thread(target=server.serve_forever, daemon=True).start()
env = os.environ | {
    "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
    "ANTHROPIC_API_KEY": "dummy-key",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}
argv = [client, "-p", "Change the rate", "--allowedTools", "Bash"]
sys.exit(subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, timeout=120).returncode)
