"""Kubeconfigs, certificates and exec plugins, made to order."""

import base64
import json
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

EXEC_VERSION = "client.authentication.k8s.io/v1"


def b64(text):
    return base64.b64encode(text.encode()).decode()


def kubeconfig(cluster, user=None, name="edge"):
    return yaml.safe_dump(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user or {}}],
        }
    )


@dataclass(frozen=True)
class Pair:
    """A certificate and its key. Like old clusters', it has no key identifier or key usage."""

    parsed: x509.Certificate
    private: ec.EllipticCurvePrivateKey

    @property
    def certificate(self):
        return self.parsed.public_bytes(serialization.Encoding.PEM).decode()

    @property
    def key(self):
        return self.private.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        ).decode()

    @property
    def inline(self):
        return {"client-certificate-data": b64(self.certificate), "client-key-data": b64(self.key)}

    def serving_context(self, folder):
        path = folder / f"{self.parsed.serial_number}.pem"
        path.write_text(self.certificate + self.key)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(path)
        return context


def issue(name, by=None, *, host=None, lasts=timedelta(days=1)):
    """A CA; or, signed `by` one, a certificate for the server `host` or the admin `name`."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name},O=system:masters")
    builder = x509.CertificateBuilder(
        issuer_name=by.parsed.subject if by else subject,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),
        not_valid_after=now + lasts,
    ).add_extension(x509.BasicConstraints(ca=by is None, path_length=None), critical=True)
    if host:
        entry = x509.IPAddress(ip_address(host)) if host[0].isdigit() else x509.DNSName(host)
        builder = builder.add_extension(x509.SubjectAlternativeName([entry]), critical=False)
    return Pair(builder.sign(by.private if by else key, hashes.SHA256()), key)


class ScriptPlugin:
    """An exec plugin in `folder`. It logs what it is told, then runs `script`."""

    def __init__(self, folder, script='cat "$HERE/answer"'):
        self.folder = folder
        program = folder / "plugin"
        program.write_text(
            f'#!/bin/sh\nprintf "%s\\n" "$KUBERNETES_EXEC_INFO" >> "$HERE/runs"\n{script}\n'
        )
        program.chmod(0o755)
        self.user = {
            "exec": {
                "apiVersion": EXEC_VERSION,
                "command": "./plugin",
                "env": [{"name": "HERE", "value": str(folder)}],
                "provideClusterInfo": True,
                "interactiveMode": "Never",
            }
        }

    def answer(self, lasts=None, **status):
        if lasts is not None:
            status["expirationTimestamp"] = (datetime.now(UTC) + lasts).isoformat()
        answer = {"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": status}
        (self.folder / "answer").write_text(json.dumps(answer))

    @property
    def runs(self):
        log = self.folder / "runs"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def jwt(**claims):
    payload = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    return f"e30.{payload}.c2ln"
