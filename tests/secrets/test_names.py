"""One vocabulary decides what is redacted, what a check is not given, and which settings files are secret."""

import pytest

from tm.secrets.names import is_credential_name, is_secret_name
from tm.secrets.redaction import Redactor
from tm.secrets.secret_files import secret_by_content
from tm.verify.world.registry import home_files
from tm.verify.world.settings_filter import Filter

VALUE = "decoy-value-1234"
RECOGNISED_IN_TEXT = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "GH_PAT",
    "DB_CREDENTIALS",
    "SENTRY_DSN",
    "HASH_SALT",
    "SESSION_COOKIE",
    "NPM_TOKEN",
    "STRIPE_KEY",
    "DB_PASS",
    "MYSQL_PWD",
    "SECRET_KEY_BASE",
    "_auth",
    "//example.com/:_authToken",
    "npmAuthIdent",
    "access_key",
    "apiKey",
    "passwd",
    "gpg.passphrase",
    "workPassword",
]
RECOGNISED_AS_NAMES = [
    "PGPASS",
    "GPGKEY",
    "DBPWD",
    "key",
    "auth",
    "Authorization",
    "systemProp.githubPat",
    "API_KEY_2",
]
ONLY_HIDDEN = [
    "DB_PASS_OLD",
    "PRIVATE_URL",
    "SALT",
    "AUTH_HEADER",
    "CARGO_REGISTRIES_PRIVATE_INDEX",
    "credential-provider",
    "CARGO_REGISTRIES_WORK_CREDENTIAL_PROVIDER",
    "global-credential-providers",
    "UV_INDEX_PRIVATE_USERNAME",
]
ONLY_WITHHELD = ["TOKEN_FILE", "//example.com/:keyfile", "pwd"]
HARMLESS = [
    "MONKEY",
    "BYPASS",
    "GIT_ASKPASS",
    "PATH",
    "SSH_AUTH_SOCK",
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "cafile",
    "client-cert",
    "keyring-provider",
    "auth-type",
    "GOPRIVATE",
    "COREPACK_INTEGRITY_KEYS",
    "@private:registry",
    "compat",
    "author",
]


@pytest.mark.parametrize(
    ("name", "hidden", "withheld"),
    [(name, True, True) for name in RECOGNISED_IN_TEXT + RECOGNISED_AS_NAMES]
    + [(name, True, False) for name in ONLY_HIDDEN]
    + [(name, False, True) for name in ONLY_WITHHELD]
    + [(name, False, False) for name in HARMLESS],
)
def test_which_names_are_hidden_in_text_and_which_are_withheld_from_a_check(name, hidden, withheld):
    assert (is_secret_name(name), is_credential_name(name)) == (hidden, withheld)
    assert Filter(credentials=False).variable(name, VALUE) == (None if withheld else VALUE)


@pytest.mark.parametrize("name", RECOGNISED_IN_TEXT)
def test_a_credential_is_recognised_in_text_and_in_a_settings_file(name):
    assert VALUE not in Redactor()(f"{name}={VALUE}")
    assert secret_by_content(".npmrc", f"{name}={VALUE}\n".encode())


@pytest.mark.parametrize(
    "name", [*HARMLESS, "always-auth", "RELEASE_KEY_ALIAS", "credential-provider", "TOKEN_FILE"]
)
def test_a_harmless_setting_makes_no_file_secret(name):
    assert not secret_by_content(".npmrc", f"{name}={VALUE}\n".encode())


def test_the_shells_folders_are_not_secret():
    assert not any(map(is_secret_name, ["PWD", "OLDPWD"]))


@pytest.mark.parametrize("registry", ["private", "salt", "acme-credentials"])
def test_a_registry_keeps_its_settings_whatever_it_is_called(tmp_path, registry):
    (tmp_path / ".cargo").mkdir()
    (tmp_path / ".cargo/config.toml").write_text(
        f'[registries.{registry}]\nindex = "here"\ntoken = "{VALUE}"'
    )
    written = home_files({"HOME": str(tmp_path)}, credentials=False)[".cargo/config.toml"].decode()
    assert "here" in written
    assert VALUE not in written
