"""The keys of timemachine.yml, and the hash that approval covers."""

import hashlib
import json

from tm.model.settings import Settings

KEYS = {
    "verify.setup": "setup",
    "verify.command": "command",
    "verify.timeoutSeconds": "timeout",
    "verify.network": "network",
    "verify.sandbox": "sandbox",
    "verify.image": "image",
    "verify.readPaths": "read_paths",
    "verify.registryAuth": "registry_auth",
    "verify.tests": "tests",
    "capture.maxFileMB": "max_file_mb",
    "capture.include": "include",
    "capture.exclude": "exclude",
    "config.files": "config_files",
    "config.plain": "plain",
}
_LIMITS = ("verify.timeoutSeconds", "capture.maxFileMB")


def needing_approval(settings: Settings) -> dict[str, object]:
    """The settings that decide what runs and what it sees."""
    return {key: getattr(settings, field) for key, field in KEYS.items() if key not in _LIMITS}


def approval_hash(settings: Settings) -> str:
    # Defaults stay out, so that a release which adds a key changes no hash.
    defaults = needing_approval(Settings())
    chosen = {key: value for key, value in needing_approval(settings).items() if value != defaults[key]}
    return hashlib.sha256(json.dumps(chosen, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
