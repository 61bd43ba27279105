import http.client
import json
from urllib.parse import urlsplit

import pytest
from helpers import command, encode, numbered, viewing


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    clip = encode(tmp_path_factory.mktemp("served") / "a.mp4", numbered(5))
    with viewing(clip) as (_, address):
        yield clip, urlsplit(address)


def fetch(address, path, body=None, **headers):
    connection = http.client.HTTPConnection(address.netloc)
    connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def test_only_its_own_page_is_answered(served):
    _, address = served
    state = address.path + "api/state"
    assert address.hostname == "127.0.0.1" and len(address.path) > 20
    assert fetch(address, state)[0] == fetch(address, state, Origin=f"http://{address.netloc}")[0] == 200
    for path, headers in [
        ("/", {}),
        ("/api/state", {}),
        (state.replace(address.path[1:5], "xxxx", 1), {}),
        (state, {"Host": f"other.example:{address.port}"}),
        (state, {"Origin": "http://other.example"}),
        (state, {"Origin": "null"}),
    ]:
        assert fetch(address, path, **headers)[0] == 403


@pytest.mark.parametrize("path", ["../api.py", "%2e%2e/api.py", "a.mp4", "api/download/..%2fa.mp4"])
def test_no_other_file_is_served(served, path):
    assert fetch(served[1], served[1].path + path)[0] in (400, 404)


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("frame/5", None, "no frame 5"),
        ("lanes?start=0&end=5&bins=999999", None, "bins"),
        ("work", {"revision": 7, "work": {}}, "another tab"),
        ("work", {"revision": 0, "work": {"targets": 3}}, "not a project"),
        ("work", {"revision": 0, "work": {"targets": [], "space": {"scale": [[1, 1], [1, 1], 2]}}}, "two different"),
    ],
)
def test_bad_requests_are_named_and_save_nothing(served, path, body, cause):
    clip, address = served
    status, answer = fetch(address, f"{address.path}api/{path}", body)
    assert status == 400 and cause in json.loads(answer)["error"] and not clip.with_suffix(".limpet.json").exists()


def test_a_port_in_use(served):
    assert "--port" in command("view", served[0], "--port", served[1].port, "--no-browser").stderr
