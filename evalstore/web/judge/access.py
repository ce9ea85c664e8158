"""Who may use the page: this machine, or on request anyone who has the token."""

import ipaddress
import secrets
import socket
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from evalstore.errors import UsageError


@dataclass(frozen=True)
class Access:
    host: str
    address: str
    token: str | None

    @classmethod
    def to(cls, host: str) -> Self:
        try:
            address = host if _is_address(host) else socket.gethostbyname(host)
        except (OSError, UnicodeError):
            raise UsageError(f'--host "{host}" is no address of this machine.') from None
        local = ipaddress.ip_address(address).is_loopback
        return cls(host, address, None if local else secrets.token_urlsafe(24))

    def url(self, port: object) -> str:
        everywhere = ipaddress.ip_address(self.address).is_unspecified
        host = socket.gethostname() if everywhere else self.host
        query = f"?token={self.token}" if self.token else ""
        return f"http://{f'[{host}]' if ':' in host else host}:{port}/{query}"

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


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
