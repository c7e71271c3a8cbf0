"""The check by which both servers tell their own pages from a foreign site's."""

import pytest
from websockets.datastructures import Headers
from websockets.http11 import Request

from simulwait import InputError
from simulwait.live.web.origins import OriginCheck
from simulwait.live.web.site import Address

ADDRESS = Address("127.0.0.1", 8000)


@pytest.mark.parametrize(
    ("host", "origin", "is_socket", "is_allowed"),
    [
        ("127.0.0.1:8000", "http://127.0.0.1:8000", True, True),
        ("[::1]:8000", "http://localhost:8000", True, True),
        ("192.0.2.7:8000", "http://192.0.2.7:8000", True, True),
        ("talk.example", "https://talk.example", True, True),
        ("behind-a-proxy", "https://talk.example", True, True),
        ("talk.example", None, False, True),
        ("any-name.example", None, True, True),  # a program
        ("talk.example", "http://talk.example", True, False),
        ("127.0.0.1:8000", "http://localhost:1", True, False),
        ("192.0.2.7:8000", "http://localhost:8000", True, False),
        ("127.0.0.1:8000", "http://elsewhere.example:8000", True, False),
        ("127.0.0.1:8000", "null", True, False),
        ("127.0.0.1:8000", "http://[", True, False),
        # A foreign site has pointed its own name at this machine.
        ("elsewhere.example:8000", "http://elsewhere.example:8000", True, False),
        ("elsewhere.example:8000", None, False, False),
    ],
)
def test_only_the_servers_own_pages_and_programs_are_allowed(host, origin, is_socket, is_allowed):
    headers = {"Host": host, "Origin": origin, "Upgrade": "websocket" * is_socket}
    request = Request("/", Headers({name: value for name, value in headers.items() if value}))
    check = OriginCheck(ADDRESS, ["https://Talk.example/hall/", "no-scheme.example"])
    assert bool(check.asked_address(request)) == is_allowed


def test_a_public_address_that_is_none_is_refused():
    with pytest.raises(InputError, match="is not an address"):
        OriginCheck(ADDRESS, ["http://["])
