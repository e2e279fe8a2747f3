"""Seeing where processes listen and whom they call."""

import ipaddress
import socket
import threading
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def recording_proxy():
    """The environment that sends requests to a proxy which passes nothing on, and its record."""
    requests = []
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def record():
            with suppress(OSError):
                while True:
                    with listener.accept()[0] as connection:
                        requests.append(connection.recv(200))

        threading.Thread(target=record, daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        proxies = {"http_proxy": url, "https_proxy": url, "no_proxy": "127.0.0.1,localhost"}
        yield proxies | {name.upper(): value for name, value in proxies.items()}, requests


def listeners(processes):
    return [s for s in _sockets(processes) if s.status == psutil.CONN_LISTEN]


def beyond_loopback(processes):
    def is_loopback(address):
        ip = ipaddress.ip_address(address.ip)
        return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback

    return [s for s in _sockets(processes) if not all(map(is_loopback, filter(None, s[3:5])))]


def _sockets(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            yield from process.net_connections("inet")
