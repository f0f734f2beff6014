"""Choose the backend for a check. There is never a silent fall back to less isolation."""

from tm.config.sandbox_client import sandbox_client
from tm.model.settings import HOST, Settings
from tm.store.home import Home
from tm_sandbox import backends
from tm_sandbox.protocol import Backend, Unavailable


def wanted(settings: Settings) -> str:
    if settings.sandbox == "auto":
        return "container" if settings.image else backends.native()
    return HOST if settings.sandbox == "none" else settings.sandbox


def available(settings: Settings, home: Home) -> tuple[Backend, Unavailable | None]:
    """Give the backend that could run the check here, and what is wrong with the wanted one.

    That is the host only where the settings allow it; the user must still have approved it.
    """
    backend = backends.create(wanted(settings), settings.image or None, sandbox_client(home.path))
    problem = backend.probe()
    if problem and settings.sandbox == "auto" and not settings.image and settings.network == "allow":
        return backends.create(HOST), problem
    return backend, problem


def choose(settings: Settings, home: Home, approved_unconfined: bool) -> Backend | Unavailable:
    backend, problem = available(settings, home)
    if backend.name != HOST:
        return problem or backend
    if settings.network == "deny":
        return Unavailable(
            "network: deny needs a sandbox, and verify.sandbox is none.",
            "Set verify.sandbox to auto, or verify.network to allow, then run tm init.",
        )
    if approved_unconfined:
        return backend
    or_else = "run tm init to approve running the check unconfined."
    if problem:
        return Unavailable(problem.reason, f"{problem.fix}\nOr {or_else}")
    return Unavailable("Running unconfined is not approved.", or_else.capitalize())
