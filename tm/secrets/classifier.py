"""Decide whether a file is a secret, from its name, its bytes and the project's settings."""

from tm.config.globs import Globs
from tm.model.settings import Settings
from tm.secrets import secret_files


class Classifier:
    def __init__(self, settings: Settings) -> None:
        # `.env*` stands for Flask's file too. Adding that to the setting would change approval hashes.
        implied = (".flaskenv",) if ".env*" in settings.config_files else ()
        self._config = Globs((*implied, *settings.config_files))
        self._chosen_config = Globs(set(settings.config_files) - set(Settings().config_files))

    def is_config(self, path: str) -> bool:
        """Say whether a path is a config file, whose values are never saved.

        `.env*` also matches `.environment.ts`, which is source unless the user's own glob matches.
        """
        if not self._matches_config(path):
            return False
        is_source = secret_files.is_source(path) and not self._chosen_config.match(path)
        return not is_source and not secret_files.is_template(path)

    def looks_secret(self, path: str, data: bytes) -> bool:
        """Say whether a file looks secret. It may be saved even so, if git tracks it or it is included."""
        return (
            self.is_config(path)
            or secret_files.secret_by_name(path)
            or secret_files.secret_by_content(path, data)
        )

    def may_be_secret(self, path: str) -> bool:
        """Judge by its name alone a path or glob, which may lie outside the project. Doubt counts as yes."""
        return (
            secret_files.secret_by_name(path.rstrip("*"))
            or "/.ssh/" in path
            or self._matches_config(path.lstrip("/"))
        )

    def _matches_config(self, path: str) -> bool:
        return any(map(self._config.match, {path, secret_files.original(path)}))
