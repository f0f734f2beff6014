"""Recognise files that are secrets. A secret written into ordinary source is saved like any code."""

import re

from tm.secrets import names

_NAMES = frozenset(
    {
        *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk"),
        *(".netrc", "_netrc", ".pgpass", ".git-credentials", ".htpasswd", ".vault-token", ".dockercfg"),
        *("credentials.json", "credentials.toml", ".credentials.json", "master.key", ".dev.vars"),
        *("secrets.json", "secrets.yml", "secrets.yaml", "secrets.toml", ".secrets", "kubeconfig"),
    }
)
_ENDINGS = (
    *(".p12", ".pfx", ".jks", ".keystore", ".ppk", ".kdbx", ".env", ".tfstate", ".tfstate.backup"),
    *(
        "/.aws/credentials",
        "/.docker/config.json",
        "/.kube/config",
        "/.cargo/credentials",
        "/.gem/credentials",
    ),
)
_TEMPLATE_WORDS = frozenset({"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults"})
# Settings that a build needs, and that are secret only when they hold a credential.
_SETTINGS = frozenset(
    {
        *(".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", ".pypirc", "pip.conf", "auth.toml"),
        *("auth.json", "credentials", "settings.xml", "gradle.properties", ".my.cnf", ".s3cfg", ".boto"),
    }
)
_CREDENTIAL = (
    rf"""(?im)^[^#;\n]{{0,300}}?{names.IN_SETTINGS_FILE}["']?[ \t]*[=:>][ \t]*["']?"""
    r"""(?!\$|\{env|(?:true|false)\s*$)[^\s"'<]|://[^/\s:@]+:(?!\$)[^/\s@]+@"""
).encode()
_PRIVATE_KEY = rb"(?m)^-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY( BLOCK)?-----"
SOURCE_ENDINGS = (
    *(".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java", ".kt", ".rb", ".php"),
    *(".c", ".h", ".cc", ".cpp", ".cs", ".swift", ".sh", ".md", ".rst", ".html"),
)
_BACKUP_MARK = (
    r"(?i)(?<=.)[._ -](?:(?:bak|backup|bk|old|orig|save|copy|tmp|new)\d*|\d+|\(\d+\)|~\d+~)(?![^._ ~-])|~$"
)
_BACKUP_CLUES = ("bak", "backup", "bk", "old", "orig", "save", "copy", "tmp", "new", *"~0123456789")


def is_template(path: str) -> bool:
    """Say whether a file is named as an example to copy, like `.env.example`."""
    name = path.rpartition("/")[2].lower()
    return not _TEMPLATE_WORDS.isdisjoint(name.replace("-", ".").replace("_", ".").split("."))


def is_source(path: str) -> bool:
    """Say whether a file is source code. Scripts such as `.env.sh` are not: people keep secrets there."""
    return (
        path.endswith(SOURCE_ENDINGS)
        and not path.rpartition("/")[2].startswith(".env.")
        and not path.endswith(".sh")
    )


def original(path: str) -> str:
    """Give the path that a backup or an editor's swap file is named after, or else the path itself."""
    folder, slash, name = path.rpartition("/")
    if name.startswith(".") and name.endswith((".swp", ".swo")):
        name = name[1:-4]
    if name.startswith("env") and re.fullmatch(r"env[._-](bak|backup|old|orig|save)\w*", name):
        return f"{folder}{slash}.env"
    name = name.strip("#")
    # Most names have no mark, and compiling the pattern is a good part of a hook's time.
    if any(clue in name.lower() for clue in _BACKUP_CLUES):
        name = re.sub(_BACKUP_MARK, "", name)
    return folder + slash + name


def secret_by_name(path: str) -> bool:
    return _has_secret_name(path) or _has_secret_name(original(path))


def _has_secret_name(path: str) -> bool:
    lower = "/" + path.lower()
    name = lower.rpartition("/")[2]
    oauth = name.startswith("client_secret") and name.endswith(".json")
    return (name in _NAMES or lower.endswith(_ENDINGS) or oauth) and not is_template(path)


def may_hold_credentials(path: str) -> bool:
    """Say whether a file with this name is worth reading to look for credentials."""
    name = original(path).rpartition("/")[2].lower()
    return name in _SETTINGS or name.endswith((".pem", ".key"))


def secret_by_content(path: str, data: bytes) -> bool:
    """Say whether a file is a private key, or a tool's settings with a credential in them."""
    name = original(path).rpartition("/")[2].lower()
    if name in _SETTINGS and re.search(_CREDENTIAL, data[:65536]):
        return True
    if name.endswith(SOURCE_ENDINGS):
        return False
    head = data[:32768]
    if b"AGE-SECRET-KEY-1" in head[:300]:
        return True
    if b"PRIVATE KEY" not in head:
        return False
    service_account = b'"private_key"' in head and b"service_account" in head
    return service_account or bool(re.search(_PRIVATE_KEY, head.removeprefix(b"\xef\xbb\xbf")))
