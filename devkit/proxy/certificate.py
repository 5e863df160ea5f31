"""The proxy's TLS certificate: from mkcert if its certificate authority exists, else self-signed.

No trust store is modified, and no authority is created.
"""

import datetime
import ipaddress
import shutil
import ssl
from pathlib import Path

lazy from cryptography import x509
lazy from cryptography.hazmat.primitives import hashes, serialization
lazy from cryptography.hazmat.primitives.asymmetric import ec

from devkit.core import storage, subprocesses
from devkit.project import Project
from devkit.proxy.access_control import parse_allowed_hostnames

_VALIDITY_DAYS = 365
_MKCERT_TIMEOUT_SECONDS = 20


def create_server_context(project: Project) -> ssl.SSLContext:
    names = [
        "localhost",
        f"{project.host_label}.localhost",
        "127.0.0.1",
        "::1",
        *parse_allowed_hostnames(project.config.dev.hosts),
    ]
    directory = storage.make_private_directory(project.state_directory / "tls")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(
        _create_mkcert_certificate(project, directory, names) or _ensure_self_signed_certificate(directory, names)
    )
    return context


def _create_mkcert_certificate(project: Project, directory: Path, names: list[str]) -> Path | None:
    env = project.context.env
    if not (mkcert := shutil.which("mkcert", path=env.get("PATH"))):
        return None
    ca_directory = subprocesses.run_command([mkcert, "-CAROOT"], directory, env, _MKCERT_TIMEOUT_SECONDS).stdout.strip()
    if not ca_directory or not Path(ca_directory, "rootCA.pem").exists():
        return None
    path = directory / "mkcert.pem"
    result = subprocesses.run_command(
        [mkcert, "-cert-file", str(path), "-key-file", str(path), "--", *names], directory, env, _MKCERT_TIMEOUT_SECONDS
    )
    if result.exit_code != 0:
        project.append_log(
            "devkit", f"mkcert made no certificate, so the proxy uses a self-signed one: {result.stderr}"
        )
        return None
    return path


def _ensure_self_signed_certificate(directory: Path, names: list[str]) -> Path:
    """Return a certificate for `names`. A valid one is reused, so a browser's exception for it still applies."""

    def to_general_name(name: str) -> x509.GeneralName:
        try:
            return x509.IPAddress(ipaddress.ip_address(name))
        except ValueError:
            return x509.DNSName(name)

    path = directory / "self-signed.pem"
    now = datetime.datetime.now(datetime.UTC)
    subjects = x509.SubjectAlternativeName(map(to_general_name, names))
    try:
        existing = x509.load_pem_x509_certificate(path.read_bytes())
        if existing.extensions[0].value == subjects and existing.not_valid_after_utc > now + datetime.timedelta(30):
            return path
    except FileNotFoundError, ValueError:
        pass
    key = ec.generate_private_key(ec.SECP256R1())
    subject_name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"devkit {names[1]}"[:64])])
    start, end = now - datetime.timedelta(1), now + datetime.timedelta(_VALIDITY_DAYS)
    certificate = (
        x509.CertificateBuilder(subject_name, subject_name, key.public_key(), x509.random_serial_number(), start, end)
        .add_extension(subjects, critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    key_pem = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    storage.write_atomically(path, certificate.public_bytes(pem) + key_pem)
    return path
