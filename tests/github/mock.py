"""A stand-in for GitHub's API, which the real gh reaches through a Unix socket."""

import io
import json
import re
import socketserver
import zipfile
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

WEB = "https://github.com/acme/shop"
API = "https://api.github.com/repos/acme/shop"
_LAST_PAGE = {"hasNextPage": False, "endCursor": None}


class GitHub(socketserver.ThreadingUnixStreamServer):
    """`ci(commit)` gives the commit's jobs as {name: conclusion}, with None for one that is running."""

    daemon_threads = True

    def __init__(self, path):
        super().__init__(str(path), _Handler)
        self.issues = {}
        self.pulls = []
        self.threads = []
        self.rights = {}
        self.ci = lambda commit: {"test": "success"}
        self.run_conclusion = "success"
        self.statuses = []
        self.log = ""
        self.requests = []
        self.refuses = None  # the name of a GraphQL operation

    def graphql(self, query, variables):
        operation = re.search(r"(?:query|mutation) (\w+)", query)[1]
        self.requests.append(operation)
        if operation == self.refuses:
            return {"errors": [{"message": "Something went wrong"}]}
        if operation == "IssueByNumber":
            if not (issue := self.issues.get(variables["number"])):
                message = f"Could not resolve to an issue or pull request with the number of {variables['number']}."
                errors = [{"type": "NOT_FOUND", "path": ["repository", "issue"], "message": message}]
                return {"data": {"repository": {"hasIssuesEnabled": True, "issue": None}}, "errors": errors}
            comments = {"nodes": issue.get("comments", []), "pageInfo": _LAST_PAGE}
            url = f"https://github.com/{variables['owner']}/{variables['repo']}/issues/{variables['number']}"
            node = {"__typename": "Issue", "id": "I", "url": url, "state": "OPEN", "author": {"login": "reporter"}}
            return {"data": {"repository": {"hasIssuesEnabled": True, "issue": node | issue | {"comments": comments}}}}
        if operation == "RepositoryInfo":
            repository = {"id": "R", "name": variables["name"], "owner": {"login": variables["owner"]}}
            return {"data": {"repository": repository | {"defaultBranchRef": {"name": "main"}}}}
        if operation == "PullRequestForBranch":
            nodes = [
                {key: pull[key] for key in ("number", "url", "baseRefName", "headRefName")} | {"state": "OPEN"}
                for pull in self.pulls
                if pull["headRefName"] == variables["headRefName"] and pull["state"] == "open"
            ]
            return {"data": {"repository": {"pullRequests": {"nodes": nodes}, "defaultBranchRef": {"name": "main"}}}}
        if operation == "PullRequestCreate":
            number = 100 + len(self.pulls)
            self.pulls.append(variables["input"] | {"number": number, "url": f"{WEB}/pull/{number}", "state": "open"})
            return {"data": {"createPullRequest": {"pullRequest": {"id": "P", "url": self.pulls[-1]["url"]}}}}
        if operation == "ReviewThreads":  # one to a page
            index = int(variables.get("endCursor") or 0)
            more = {"hasNextPage": index + 1 < len(self.threads), "endCursor": str(index + 1)}
            threads = {"pageInfo": more, "nodes": self.threads[index : index + 1]}
            return {"data": {"repository": {"pullRequest": {"reviewThreads": threads}}}}
        return {"data": {}}

    def rest(self, method, path, query, body):
        self.requests.append(f"{method} {path}")
        job = {"id": 1, "run_id": 7, "name": "test", "status": "completed", "conclusion": "failure"}
        job["steps"] = [{"name": "Run tests", "number": 1, "status": "completed", "conclusion": "failure"}]
        run = {"id": 7, "workflow_id": 3, "name": "CI", "event": "pull_request", "check_suite_id": 5}
        match path.removeprefix("/repos/acme/shop/").split("/"):
            case ["pulls", number]:
                self.pulls[int(number) - 100].update(body)
                return self.pulls[int(number) - 100]
            case ["commits", commit, "check-runs"]:
                common = {"app": {"slug": "github-actions"}, "check_suite": {"id": 5}, "output": {"title": None}}
                jobs = enumerate(self.ci(commit).items(), 1)
                return {"check_runs": [common | {"id": n, "name": name, "conclusion": end} for n, (name, end) in jobs]}
            case ["commits", _, "status"]:
                return {"state": "pending", "statuses": self.statuses}
            case ["actions", "runs"]:
                has_run = self.ci(query["head_sha"][0]) or self.run_conclusion != "success"
                return {"workflow_runs": [run | {"conclusion": self.run_conclusion}] if has_run else []}
            case ["actions", "jobs", "1"]:
                return job
            case ["actions", "runs", "7"]:
                return run | {"status": "completed", "conclusion": "failure", "jobs_url": f"{API}/actions/runs/7/jobs"}
            case ["actions", "workflows", "3"]:
                return {"id": 3, "name": "CI"}
            case ["actions", "runs", "7", "logs"]:
                with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
                    archive.writestr("test/1_Run tests.txt", self.log)
                return data.getvalue()
            case ["collaborators", login, "permission"] if login in self.rights:
                return {"permission": self.rights[login]}
        return None


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        url = urlsplit(self.path)
        body = json.loads(self._body() or "{}")
        if url.path == "/graphql":
            reply = self.server.graphql(body["query"], body.get("variables") or {})
        else:
            reply = self.server.rest(self.command, url.path, parse_qs(url.query), body)
        data = reply if isinstance(reply, bytes) else json.dumps(reply or {"message": "Not Found"}).encode()
        self.send_response(200 if reply else 404)
        self.send_header("Content-Type", "application/zip" if isinstance(reply, bytes) else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_PUT = answer

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        data = b""
        while size := int(self.rfile.readline(), 16):
            data += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return data

    def log_message(self, *arguments):
        pass


def thread(*comments, resolved=False):
    """A review thread, from each comment's author and text."""
    nodes = [{"id": f"{who}:{text}", "body": text, "author": {"login": who}} for who, text in comments]
    return {"isResolved": resolved, "path": "a.txt", "line": 1, "comments": {"totalCount": len(nodes), "nodes": nodes}}
