import hashlib
import io
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ccfexp.data.download import Download
from ccfexp.errors import DataError


@pytest.fixture
def owner():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("set/a.txt", "first")
        archive.writestr("set/deep/b.txt", "second")
    content = buffer.getvalue()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(200 if self.path == "/set.zip" else 404)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *args):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.sha256 = 0, hashlib.sha256(content).hexdigest()
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()


def test_downloads_once_even_for_two_jobs(tmp_path, owner, capsys):
    download = Download(f"{owner.url}/set.zip", owner.sha256, "set", ("a.txt", "deep/b.txt"))
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(download.fetch, [tmp_path] * 2)
    assert first == second
    assert [path.read_text() for path in first.values()] == ["first", "second"]
    assert owner.requests == 1
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(("path", "cause"), [("set.zip", "checksum"), ("gone.zip", "HTTPError")])
def test_a_failure_says_which_file_to_put_where(tmp_path, owner, path, cause):
    with pytest.raises(DataError, match=cause) as error:
        Download(f"{owner.url}/{path}", "0" * 64, "set", ("a.txt",)).fetch(tmp_path)
    assert f"put a.txt in {tmp_path / 'set'}" in str(error.value)
    assert not (tmp_path / "set").exists()
