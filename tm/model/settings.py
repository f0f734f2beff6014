"""What timemachine.yml says, and the user's approval of it."""

from typing import Any, NamedTuple

FILE_NAME = "timemachine.yml"
HOST = "host"
"""The backend that confines nothing."""


class Settings(NamedTuple):
    setup: str = ""
    command: str = ""
    timeout: float = 600
    network: str = "allow"
    sandbox: str = "auto"
    image: str = ""
    read_paths: tuple[str, ...] = ()
    registry_auth: bool = False
    tests: tuple[str, ...] = ()
    max_file_mb: float = 5
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    config_files: tuple[str, ...] = (".env*",)
    plain: tuple[str, ...] = ()
    include_secrets: bool = True
    """Whether `include` can pick a file that looks secret. No key sets this."""

    def sparing_secrets(self) -> "Settings":
        """Less whatever would store a secret, which takes approval."""
        usual = Settings().config_files
        files = (*(glob for glob in self.config_files if glob not in usual), *usual)
        return self._replace(config_files=files, plain=(), include_secrets=False)


class Approval(NamedTuple):
    hash: str
    isolation: str
    """The backend the user was shown."""
    settings: Settings


def settings_from_json(stored: dict[str, Any]) -> Settings:
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
    }
    return Settings(**values)
