"""Whether the other end of a loopback connection belongs to the account that runs this process."""

import os
import re
import sys
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import TypeAlias

import psutil

End: TypeAlias = tuple[IPv4Address | IPv6Address, int]

_ESTABLISHED = "01"


def same_account(client: tuple[str, int], server: tuple[str, int]) -> bool:
    """False too where the system does not say."""
    with suppress(OSError, ValueError, psutil.Error):
        ends = _end(*client), _end(*server)
        if all(address.is_loopback for address, _ in ends):
            return _by_socket_table(*ends) if sys.platform == "linux" else _by_processes(*ends)
    return False


def _by_socket_table(client: End, server: End) -> bool:
    """Linux names each socket's owner. Its processes would not do: sshd hides its sockets from its user."""
    # The table is not read in one step, so a row can be missed while others come and go.
    for table in ("tcp", "tcp6") * 3:
        with suppress(FileNotFoundError):
            for row in re.findall(f"(?m)^.*:{client[1]:04X} .*", Path("/proc/net", table).read_text()):
                _, local, remote, state, _, _, _, owner, _, inode, *_ = row.split()
                # A socket that has been closed is listed as root's, whoever opened it.
                is_open = state == _ESTABLISHED and inode != "0"
                if is_open and (_parsed(local), _parsed(remote)) == (client, server):
                    return int(owner) == os.geteuid()
    return False


def _by_processes(client: End, server: End) -> bool:
    account = psutil.Process().username()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            for held in process.net_connections("tcp") if process.username() == account else ():
                if held.raddr and (_end(*held.laddr), _end(*held.raddr)) == (client, server):
                    return True
    return False


def _parsed(text: str) -> End:
    """An address of the socket table, which prints each four bytes as a native integer."""
    host, port = text.split(":")
    words = (int(host[i : i + 8], 16).to_bytes(4, sys.byteorder) for i in range(0, len(host), 8))
    return _end(b"".join(words), int(port, 16))


def _end(host: str | bytes, port: int) -> End:
    address = ip_address(host)
    return getattr(address, "ipv4_mapped", None) or address, port
