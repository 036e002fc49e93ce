"""What we use of GitHub's API, on loopback, with its limits and ways of failing."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

JOB_ACCOUNT = "github-actions[bot]"


class FakeGitHub:
    def __init__(self, prefix=""):
        self.comments = []
        self.reviews = []
        self.rights = {}  # by login; anyone else may read
        self.pulls = []
        self.requests = []
        self.account = JOB_ACCOUNT
        self.read_only = False
        # Statuses for the next POSTs, which are stored all the same.
        self.errors_after_storing = []
        self.errors = []  # statuses for the next requests, which do nothing
        self.replies = []  # likewise, as (status, body, headers)
        self._prefix = prefix
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}{prefix}"

    def __enter__(self):
        threading.Thread(
            target=self._server.serve_forever, args=(0.01,), daemon=True
        ).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def bodies(self):
        return [comment["body"] for comment in self.comments]

    def add_comment(self, body, author, issue=7, **fields):
        number = max((comment["id"] for comment in self.comments), default=0) + 1
        url = f"{self.url}/repos/o/r/issues/comments/{number}"
        self.comments.append(
            {
                "id": number,
                "url": url,
                "body": body,
                "user": _user(author),
                "issue": issue,
                "created_at": "2026-01-02T03:04:05Z",
                "updated_at": "2026-01-02T03:04:05Z",
                "performed_via_github_app": None,
                **fields,
            }
        )
        return self.comments[-1]

    def add_review(self, body, author, state="APPROVED", edited_at=None):
        review = {"body": body, "user": _user(author), "state": state}
        review["node_id"] = f"PRR_{len(self.reviews)}"
        self.reviews.append((review, edited_at))

    def answer(self, method, address, body):
        self.requests.append((method, address))
        path, query = (
            urlsplit(address).path.removeprefix(self._prefix),
            parse_qs(urlsplit(address).query),
        )
        refused = 403, {"message": "Resource not accessible by integration"}
        if self.replies:
            return self.replies.pop(0)
        if self.errors:
            return self.errors.pop(0), {"message": "Try later"}
        if path == "/user":
            return (
                refused
                if self.account.endswith("[bot]")
                else (200, {"login": self.account})
            )
        if who := re.fullmatch(r"/repos/o/r/collaborators/(.+)/permission", path):
            rights = self.rights.get(who[1], "read")
            return (200, {"permission": rights}) if rights else refused
        if path == "/repos/o/r/pulls/7/reviews":
            return 200, [review for review, _ in self.reviews]
        if path.endswith("/graphql") and "lastEditedAt" in body["query"]:
            _, edited_at = self.reviews[int(body["variables"]["id"].split("_")[1])]
            return 200, {"data": {"node": {"lastEditedAt": edited_at}}}
        if path.endswith("/graphql"):
            return 200, {"data": {"viewer": {"login": self.account}}}
        if path == "/repos/o/r/pulls":
            return 200, [
                pull for pull in self.pulls if [pull["head"]["label"]] == query["head"]
            ]
        if method != "GET" and self.read_only:
            return refused
        if len(body.get("body", "")) > 65_536:
            return 422, {"message": "Body is too long"}
        if issue := re.fullmatch(r"/repos/o/r/issues/(\d+)/comments", path):
            if method == "GET":
                return self._page(path, int(issue[1]), query)
            comment = self.add_comment(body["body"], self.account, int(issue[1]))
            return (
                (self.errors_after_storing.pop(0), {})
                if self.errors_after_storing
                else (201, comment)
            )
        for comment in self.comments:
            if comment["url"] == self.url + path:
                if method == "DELETE":
                    self.comments.remove(comment)
                comment.update(body)
                return 200, comment
        return 404, {"message": "Not Found"}

    def _page(self, path, issue, query):
        size, page = (
            min(100, int(query.get("per_page", [30])[0])),
            int(query.get("page", [1])[0]),
        )
        comments = [comment for comment in self.comments if comment["issue"] == issue]
        link = f'<{self.url}{path}?per_page={size}&page={page + 1}>; rel="next"'
        return (
            200,
            comments[(page - 1) * size : page * size],
            {"Link": link} if len(comments) > page * size else {},
        )


def _user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        if self.headers.get("Authorization") == "token dummy-token":
            status, reply, *headers = self.server.api.answer(
                self.command, self.path, json.loads(sent or "{}")
            )
        else:
            status, reply, headers = 401, {"message": "Bad credentials"}, []
        content = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {
            "Content-Length": len(content),
            **(headers[0] if headers else {}),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = _serve

    def log_message(self, *_):
        pass
