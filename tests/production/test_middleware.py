import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from servers import eventually

ASKS = {"X-Inferprof-Profile": "1"}


def names(events):
    return [event["name"] for event in events]


def is_profiled(response):
    assert ("server-timing" in response.headers) == ("profiler_trace" in response.json())
    return "profiler_trace" in response.json()


def test_it_is_off_by_default(serve):
    assert not is_profiled(serve("service").post("/work", json={"enable_profiling": True}, headers=ASKS))


def test_a_token_is_needed_if_there_is_one(serve):
    client = serve("service", INFERPROF_REQUESTS=1, INFERPROF_REQUESTS_TOKEN="secret")
    tokens = [{}, {"X-Inferprof-Token": "secreT"}, {"X-Inferprof-Token": "secret"}]
    assert [is_profiled(client.post("/work", headers=ASKS | token)) for token in tokens] == [
        False,
        False,
        True,
    ]


def test_only_requests_that_ask_are_touched(serve):
    client = serve("service", ENABLE_WORKFLOWS_PROFILING="True")
    for body, asks in [
        ('{"enable_profiling": false}', False),
        ('{"inputs": {"enable_profiling": true}}', False),
        ('{"enable_profiling": true', False),
        ('\ufeff{\r\n "enable_profiling" :\ttrue}', True),
        ('{"image": "' + "a" * 3_000_000 + '", "enable_profiling":true}', True),
    ]:
        response = client.post("/work", content=body, headers={"Content-Type": "application/json"})
        assert (is_profiled(response), response.json()["bytes"]) == (asks, len(body.encode()))
    assert names(response.json()["profiler_trace"]) == ["request", "work", "work in thread"]
    assert response.headers["server-timing"].startswith("request;dur=")

    plain, profiled = client.get("/plain"), client.get("/plain", headers=ASKS)
    assert (plain.content, plain.headers["etag"]) == (b'{ "kept" : 1.10 }', '"1"')
    assert profiled.content.startswith(b'{ "kept" : 1.10 ,') and "etag" not in profiled.headers
    assert names(profiled.json()["profiler_trace"]) == ["request", "plain"]
    hostile = client.post("/work", params={"name": 'a"\r\nSet-Cookie: 배치'}, headers=ASKS)
    assert "set-cookie" not in hostile.headers and is_profiled(hostile)

    def own_names(number):
        return names(client.post("/work", params={"name": number}, headers=ASKS).json()["profiler_trace"])

    with ThreadPoolExecutor(40) as pool:
        assert list(pool.map(own_names, range(40))) == [
            ["request", f"{n}", f"{n} in thread"] for n in range(40)
        ]
    assert not Path("request_traces").exists()


def test_streamed_and_failed_requests_are_saved_in_a_bounded_folder(serve):
    client, folder = serve("service", INFERPROF_REQUESTS=1), Path("request_traces")
    for _ in range(5):
        response = client.get("/stream", headers=ASKS)
        saved = folder / response.headers["x-inferprof-trace"]
        assert response.text == "abc" and eventually(saved.exists)
    assert names(json.loads(saved.read_text())) == ["request", *["token"] * 3]
    assert client.get("/fail", headers=ASKS).status_code == 500
    *_, latest = kept = sorted(folder.iterdir())
    assert len(kept) == 3 and names(json.loads(latest.read_text())) == ["request", "doomed", "request_error"]
