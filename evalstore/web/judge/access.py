"""Who may use the page: this machine, or on request anyone who has the token."""

import ipaddress
import secrets
import socket
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

import psutil

from evalstore.errors import UsageError
from evalstore.store.workspace import Workspace


@dataclass(frozen=True)
class Access:
    host: str
    address: str
    token: str | None

    @classmethod
    def to(cls, host: str, workspace: Workspace) -> Self:
        try:
            address = host if _is_address(host) else socket.gethostbyname(host)
        except (OSError, UnicodeError):
            raise UsageError(f'--host "{host}" is no address of this machine.') from None
        local = ipaddress.ip_address(address).is_loopback
        return cls(host, address, None if local else _token(workspace))

    def urls(self, port: object) -> list[str]:
        """By number where it listens everywhere, since a phone seldom knows this machine's name."""
        hosts, query = [self.host], f"?token={self.token}" if self.token else ""
        if ipaddress.ip_address(self.address).is_unspecified:
            hosts = _addresses(socket.AF_INET6 if ":" in self.address else socket.AF_INET)
        return [f"http://{f'[{host}]' if ':' in host else host}:{port}/{query}" for host in hosts]

    def is_ours(self, host: str, origin: str | None) -> bool:
        """A foreign Host is a name that was pointed at us; a foreign Origin, another site."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        known = name in ("localhost", "127.0.0.1", "::1", self.host.lower())
        if self.token:
            known |= _is_address(name) or name == socket.gethostname().lower()
        return known and origin in (None, f"http://{host}")

    def admits(self, token: str | None) -> bool:
        return not self.token or secrets.compare_digest((token or "").encode(), self.token.encode())


def _token(workspace: Workspace) -> str:
    """It is kept, so that the address that raters were sent outlives a restart."""
    (path := workspace.folder("ratings") / "token").touch(0o600)
    if not path.read_text():
        path.write_text(secrets.token_urlsafe(24))
    return path.read_text()


def _addresses(family: int) -> list[str]:
    own = (a.address for some in psutil.net_if_addrs().values() for a in some if a.family == family)
    found = [
        ip for ip in map(ipaddress.ip_address, own) if not (ip.is_loopback or ip.is_link_local)
    ]
    return list(map(str, found)) or ["localhost"]


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
