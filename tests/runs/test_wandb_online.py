"""The real W&B client against a stand-in for the service on loopback."""

import gzip
import json
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.helpers import TINY, command, results_in
from tests.sweeps.test_sweeps import FRAGILE
from tests.wandb_files import offline_runs


class Service(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.reply({})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(gzip.decompress(body) if body[:2] == b"\x1f\x8b" else body)
        if self.path.endswith("file_stream"):
            lines = request.get("files", {}).get("wandb-history.jsonl", {}).get("content", [])
            self.server.history += [(self.path.split("/")[-2], json.loads(line)) for line in lines]
            self.reply({"exitcode": None, "limits": {}})
        elif "upsertBucket" in request["query"] and self.server.refuses(
            request["variables"].get("name")
        ):
            self.reply({"errors": [{"message": "run was previously created and deleted"}]}, 410)
        else:
            self.reply({"data": self.answer(request["query"], request.get("variables") or {})})

    def answer(self, query, variables):
        project = {"name": "ccfexp", "entity": {"name": "team"}}
        if "upsertView" in query:
            self.server.views.append(variables)
            return {
                "upsertView": {"view": {"id": "1", "name": variables["name"]}, "inserted": True}
            }
        if "upsertBucket" in query:
            if "groupName" in variables:
                self.server.runs.setdefault(variables["name"], variables)
            return {
                "upsertBucket": {
                    "bucket": {"id": "1", "name": variables.get("name"), "project": project}
                }
            }
        if "RunResumeStatus" in query:
            rows = [json.dumps(row) for run, row in self.server.history if run == variables["name"]]
            bucket = {
                "id": "1",
                "name": variables["name"],
                "historyLineCount": len(rows),
                "eventsLineCount": 0,
                "logLineCount": 0,
                "historyTail": json.dumps(rows[-1:]),
                "eventsTail": "[]",
                "summaryMetrics": "{}",
                "config": "{}",
                "wandbConfig": '{"t": 1}',
            }
            return {"model": project | {"id": "1", "bucket": bucket if rows else None}}
        if "createRunFiles" in query:
            return {"createRunFiles": {"runID": "1", "uploadHeaders": [], "files": []}}
        if re.search(r"\bviewer\b", query):
            return {
                "viewer": {
                    "id": "1",
                    "entity": "team",
                    "username": "user",
                    "flags": "{}",
                    "teams": {"edges": []},
                }
            }
        return {}

    def reply(self, content, status=200):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def online(tmp_path):
    return {
        "WANDB_MODE": "online",
        "HOME": str(tmp_path),
        "NETRC": str(tmp_path / "netrc"),
        "WANDB_API_KEY": "k" * 40,
    }


@pytest.fixture
def service(online):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Service)
    server.history, server.views, server.runs = [], [], {}
    server.refuses = lambda run: False
    server.env = online | {"WANDB_BASE_URL": f"http://127.0.0.1:{server.server_port}"}
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()


def test_a_resumed_job_continues_its_run(tmp_path, service):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    settings = [
        *TINY,
        "framework._target_=fragile.Fragile",
        "framework.fate=raises",
        "logger=wandb",
    ]
    command(*settings, cwd=tmp_path, env=service.env, check=False)
    assert [row["epoch"] for _, row in service.history] == [1]
    (tmp_path / "mended").touch()
    command(*settings, cwd=tmp_path, env=service.env)
    assert [row["epoch"] for _, row in service.history] == [1, 2, 3]
    assert len({run for run, _ in service.history}) == 1


def test_each_sweep_gets_its_runs_once_and_a_deleted_one_again(tmp_path, service):
    env = service.env | {"WANDB_PROJECT": "mine", "WANDB_ENTITY": "lab"}

    def groups(seeds):
        command("-m", *TINY, "model=pop", "logger=wandb", f"seed={seeds}", cwd=tmp_path, env=env)
        return sorted(Counter(run["groupName"] for run in service.runs.values()).values())

    assert groups("0") == [1]
    ((deleted, first),) = service.runs.items()
    assert (first["project"], first["entity"]) == ("mine", "lab")
    assert groups("0,1") == groups("0,1") == [1, 2]
    del service.runs[deleted]
    service.refuses = lambda run: run == deleted
    assert groups("0") == [1, 2]


def test_a_failed_online_start_is_logged_offline(tmp_path, service):
    service.refuses = lambda run: True
    done = command(*TINY, "model=pop", "logger=wandb", cwd=tmp_path, env=service.env)
    assert "logging offline" in done.stderr
    assert "test/ndcg@10" in offline_runs(tmp_path)[0].summary


def test_no_network_says_so_and_keeps_the_result(tmp_path, online):
    done = command(*TINY, "model=pop", "logger=wandb", cwd=tmp_path, env=online)
    assert "cannot be reached" in done.stderr
    assert results_in(tmp_path / "runs")[0]["status"] == "finished"
    assert offline_runs(tmp_path)[0].exit_code == 0


def test_no_key_says_so(tmp_path, online):
    done = command(
        module="ccfexp.dashboard", cwd=tmp_path, env=online | {"WANDB_API_KEY": ""}, check=False
    )
    assert (done.returncode, "no API key" in done.stderr) == (1, True)


def test_the_dashboard_is_saved(tmp_path, service):
    done = command("entity=team", module="ccfexp.dashboard", cwd=tmp_path, env=service.env)
    (view,) = service.views
    assert (view["entityName"], view["projectName"]) == ("team", "ccfexp")
    for key in (
        "config:framework/omega.value",
        "test/paradox_excess/gender",
        "method.value",
        "verdicts",
        "test/noisy/ndcg@10",
    ):
        assert key in view["spec"]
    assert "/team/ccfexp" in done.stdout
