"""A repository behind HTTP that wants the job's token, with git's own server in it."""

import base64
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOGIN = base64.b64encode(b"x-access-token:dummy-token").decode()


class PrivateRemote(ThreadingHTTPServer):
    def __init__(self, repo):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.git_dir = repo.path / ".git"
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, _, query = self.path.removeprefix("/o/r.git").partition("?")
        if self.headers.get_all("Authorization") != [f"basic {LOGIN}"]:
            self.send_error(403)
        elif path == "/info/lfs/objects/batch":
            self._offer_lfs_objects(json.loads(body)["objects"])
        elif path.startswith("/lfs/"):
            self._reply("text/plain", (self.server.git_dir / path[1:]).read_bytes())
        else:
            self._ask_git(path, query, body)

    do_POST = do_GET

    def _offer_lfs_objects(self, objects):
        for each in objects:
            oid = each["oid"]
            address = (
                f"{self.server.url}/o/r.git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}"
            )
            each |= {"authenticated": True, "actions": {"download": {"href": address}}}
        offer = json.dumps({"objects": objects}).encode()
        self._reply("application/vnd.git-lfs+json", offer)

    def _ask_git(self, path, query, body):
        request = {
            "GIT_PROJECT_ROOT": str(self.server.git_dir),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "job",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        command = ["git", "http-backend"]
        output = subprocess.check_output(command, input=body, env=os.environ | request)
        headers, _, content = output.partition(b"\r\n\r\n")
        self._reply(headers.decode().split("Content-Type: ")[1].split()[0], content)

    def _reply(self, content_type, content):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
