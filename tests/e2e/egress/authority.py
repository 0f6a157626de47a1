"""Certificate authorities for the tests' servers."""

import functools
import ssl
import subprocess
import tempfile
from pathlib import Path

NAMES = ["localhost", "registry.test", "git.test", "web.test", "other.test", "api.test", "outside.test", "web.example"]


class Authority:
    def __init__(self, name):
        self.folder = Path(tempfile.mkdtemp())
        self.certificate = self.folder / "authority.pem"
        self._issue("authority", name, "-addext", "keyUsage=critical,keyCertSign")
        self._issue("server", "server", "-CA", "authority.pem", "-CAkey", "authority.key",
                    "-addext", "basicConstraints=CA:FALSE",
                    "-addext", "subjectAltName=" + ",".join(f"DNS:{host}" for host in NAMES))
        self.server_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.server_context.load_cert_chain(self.folder / "server.pem", self.folder / "server.key")

    def _issue(self, file, subject, *options):
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                        "-days", "2", "-subj", f"/CN={subject}", "-keyout", f"{file}.key", "-out", f"{file}.pem",
                        *options], cwd=self.folder, check=True, capture_output=True)


@functools.cache
def system_authority():
    """The only one in /etc/ssl/certs, which isolated.py has made the tests' own."""
    authority = Authority("system")
    Path("/etc/ssl/certs/ca-certificates.crt").write_bytes(authority.certificate.read_bytes())
    subprocess.run(["openssl", "rehash", "/etc/ssl/certs"], check=True, capture_output=True)
    return authority
