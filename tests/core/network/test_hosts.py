"""The rules, as functions. Nothing here makes a connection."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core.engine.commands.network import worker_network
from dispatch_core.network.hosts import HostRule, parse_host, usable_addresses
from dispatch_core.network.outbound import users_proxy_for
from dispatch_core.plugin import About, BackendSettings, Confinement, Host, Launch, McpServer
from dispatch_core.support.errors import DispatchError

PRIVATE = [
    "169.254.169.254", "10.1.2.3", "172.16.0.1", "192.168.1.1", "127.0.0.1", "0.0.0.0", "100.100.100.200", "224.0.0.1",
    "::1", "::", "fe80::1", "fd00:ec2::254", "fec0::1", "::ffff:169.254.169.254", "64:ff9b::a00:1", "2002:a00:1::",
]  # fmt: skip
PUBLIC = ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822", "198.18.0.7"]


def test_only_a_name_that_the_user_gave_may_lead_to_a_private_address():
    assert usable_addresses(PRIVATE + PUBLIC, may_be_private=False) == PUBLIC
    assert usable_addresses(PRIVATE + PUBLIC, may_be_private=True) == PRIVATE + PUBLIC


@pytest.mark.parametrize(
    ("text", "name", "port"),
    [
        (" Example.COM. ", "example.com", None),
        ("*.example.com:8443", "*.example.com", 8443),
        ("https://me:secret@example.com/simple", "example.com", 443),
        ("http://[::1]:11434/v1", "localhost", 11434),
        ("127.0.0.1:5432", "localhost", 5432),
        ("bücher.example", "xn--bcher-kva.example", None),
    ],
)
def test_a_host_has_one_spelling(text, name, port):
    assert parse_host(text) == HostRule(name, port)


@pytest.mark.parametrize("text", ["", "*", "a b", "a:0", "a:70000", "a:x", "a.*.b", "localhost", "[::1", "a..b"])
def test_what_is_no_host_is_refused(text):
    with pytest.raises(DispatchError, match="localhost:5432"):
        parse_host(text)


@given(st.text(max_size=20))
def test_any_text_is_a_host_or_a_clear_error(text):
    try:
        assert parse_host(text).name.isascii()
    except DispatchError as error:
        assert "localhost:5432" in str(error)


@pytest.mark.parametrize(
    ("rule", "name", "port", "covered"),
    [
        ("example.com", "example.com", 443, True),
        ("example.com", "example.com", 22, False),
        ("example.com", "www.example.com", 443, False),
        ("example.com:22", "example.com", 443, False),
        ("*.example.com", "a.b.example.com", 80, True),
        ("*.example.com", "badexample.com", 443, False),
        ("*.example.com", "example.com.evil.test", 443, False),
    ],
)
def test_a_rule_covers_its_own_names_and_ports(rule, name, port, covered):
    assert parse_host(rule).covers(name, port) == covered


@pytest.mark.parametrize(
    ("no_proxy", "name", "is_direct"),
    [
        ("", "localhost", True),
        ("", "a.corp.test", False),
        ("other.test, .CORP.test", "a.corp.test", True),
        ("corp.test:443", "corp.test", True),
        ("corp.test:8443", "corp.test", False),
        ("corp.test", "notcorp.test", False),
        ("10.0.0.0/8", "10.1.2.3", True),
        ("*", "a.test", True),
    ],
)
def test_the_users_exceptions_to_their_proxy_hold(no_proxy, name, is_direct):
    settings = {"https_proxy": "proxy.test:3128", "no_proxy": no_proxy}
    assert (users_proxy_for(settings, name, 443, "https") is None) == is_direct


def test_a_worker_gets_its_vendors_hosts_or_its_base_url_and_the_users_servers():
    def hosts(base_url, servers):
        host = Host("acme", About(), BackendSettings(base_url=base_url))
        return worker_network(Confinement(hosts=["vendor.test"]), Launch(argv=["acme"]), host, servers).hosts

    servers = [McpServer(url="https://tools.test/mcp"), McpServer(command="db", env={"DB": "pg://me:pw@db:5433/x"})]
    named = [HostRule("localhost", 11434), HostRule("tools.test", 443), HostRule("db", 5433)]
    assert hosts("http://127.0.0.1:11434/v1", servers) == named
    assert hosts(None, []) == [HostRule("vendor.test", may_be_private=False)]
