import pytest

from server import make_server


def test_each_step_shares_one_credit_and_emits_only_allowed_tokens():
    server, emitted = make_server(32), 0
    for _ in range(20):
        server.step()
        emitted += sum(request.last_token % 11 != 3 for request in server.requests)
    assert sum(request.credit for request in server.requests) == pytest.approx(20)
    tokens = [token for request in server.requests for token in request.output]
    assert len(tokens) == emitted and all(type(token) is int and token % 11 != 3 for token in tokens)
