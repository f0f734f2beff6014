"""Keep credentials out of `config.plain`, whose values are saved, shown, given to checks and pushed."""

import os
from collections.abc import Iterable

from tm.model.errors import ConfigError
from tm.model.files import read_small
from tm.model.save_point import Manifest
from tm.model.settings import FILE_NAME
from tm.model.text import listed
from tm.secrets import config_files, known_secrets, names
from tm.store.store import Store


def refuse_credentials(root: str, paths: Iterable[str], plain: tuple[str, ...]) -> None:
    """Raise if one of these config files sets a plain key to what looks like a credential."""
    found = [
        f"{key} (in {path})"
        for path in paths
        for key in config_files.credential_keys(read_small(os.path.join(root, path)), plain)
    ]
    if found:
        raise ConfigError(
            f"config.plain would save and push what looks like a credential: {listed(found)}.",
            f"Take it out of config.plain in {FILE_NAME}, and set a dummy value in verify.command.",
        )


def withheld(store: Store, manifest: Manifest, plain: tuple[str, ...]) -> list[str]:
    """List the plain keys whose values in this version no check is given, as they look like credentials."""
    from tm.secrets.values import without_credentials

    given = without_credentials(manifest.plain)
    absent = [key for key in plain if key not in given and any(key in k for k in manifest.config.values())]
    credentials = known_secrets.credential_keys(store) if absent else set()
    return [key for key in absent if key in credentials or key in manifest.plain]


def split_by_secrecy(store: Store, keys: Iterable[str]) -> tuple[list[str], list[str]]:
    """Split a config file's keys into those that may be suggested for config.plain, and the secret ones."""
    secret = known_secrets.credential_keys(store)
    real = [key for key in keys if key not in (config_files.WHOLE_FILE, config_files.OTHER_LINES)]
    secret.update(filter(names.is_secret_name, real))
    return [key for key in real if key not in secret], [key for key in real if key in secret]
