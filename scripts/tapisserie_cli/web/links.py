"""The links that open the table."""

import socket
from ipaddress import ip_address

import psutil


def links(address: str, port: int, secret: str | None) -> list[str]:
    """One for each address that reaches a server bound to `address`."""
    query = f"?token={secret}" if secret else ""
    hosts = _own_addresses(address) if ip_address(address).is_unspecified else [address]
    bracketed = (f"[{host}]" if ":" in host else host for host in hosts)
    return [f"http://{host}:{port}/{query}" for host in bracketed]


def _own_addresses(wildcard: str) -> list[str]:
    """This machine's on each of its networks, then loopback. Only the system is asked."""
    family, loopback = (
        (socket.AF_INET6, "::1") if ":" in wildcard else (socket.AF_INET, "127.0.0.1")
    )
    down = {name for name, status in psutil.net_if_stats().items() if not status.isup}
    found = (
        ip_address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if entry.family == family and name not in down
    )
    return [*(str(ip) for ip in found if not ip.is_loopback and not ip.is_link_local), loopback]
