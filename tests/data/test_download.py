import hashlib
import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from ccfexp.data.download import Download
from ccfexp.errors import DataError


def test_downloads_once_even_for_two_jobs(tmp_path, owner, capsys):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("set/a.txt", "first")
        archive.writestr("set/deep/b.txt", "second")
    owner.content = buffer.getvalue()
    checksum = hashlib.sha256(owner.content).hexdigest()
    download = Download(f"{owner.url}/set.zip", checksum, "set", ("a.txt", "deep/b.txt"))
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
