"""Why bubblewrap did not start, and the narrowest fix for this system."""

import sys
from pathlib import Path

from tm_sandbox.protocol import Unavailable

_INSTALL = {
    "debian": "sudo apt install bubblewrap",
    "ubuntu": "sudo apt install bubblewrap",
    "fedora": "sudo dnf install bubblewrap",
    "rhel": "sudo dnf install bubblewrap",
    "arch": "sudo pacman -S bubblewrap",
    "suse": "sudo zypper install bubblewrap",
    "alpine": "sudo apk add bubblewrap",
}
_REFUSALS = (" namespace", "uid map", "gid map", "RTM_NEW", "mount proc", "make / slave", "pivot_root")
_APPARMOR = (
    "AppArmor keeps bwrap from using user namespaces. Allow it for bwrap alone:\n"
    "  sudo apt install apparmor-profiles\n"
    "  sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/\n"
    "  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
)
_CONTAINER = (
    "This container forbids a sandbox inside it. Run outside it, or start it with these options, "
    "which weaken the container itself:\n"
    "  --security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined"
)
_NESTED = (
    "This is already inside a sandbox, such as a coding agent's, that forbids another. "
    "Run the command from an ordinary terminal."
)


def not_installed(root: Path = Path("/")) -> Unavailable:
    if sys.platform != "linux":
        return Unavailable("bubblewrap runs only on Linux.", "Use another sandbox, or a Linux machine.")
    release = dict(line.partition("=")[::2] for line in _read(root, "etc/os-release").splitlines())
    families = [word.strip("\"'") for key in ("ID", "ID_LIKE") for word in release.get(key, "").split()]
    command = next((_INSTALL[family] for family in families if family in _INSTALL), None)
    return Unavailable(
        "bubblewrap is not installed: there is no bwrap on PATH.",
        f"Install it: {command}" if command else "Install your system's bubblewrap package.",
    )


def not_started(complaint: str, root: Path = Path("/")) -> Unavailable:
    complaint = " ".join(complaint.split()).removeprefix("bwrap: ")
    return Unavailable(f"bubblewrap would not start: {complaint}", _fix(complaint, root))


def _fix(complaint: str, root: Path) -> str:
    if "Unknown option" in complaint:
        return "Install bubblewrap 0.6 or later."
    if not any(refusal in complaint for refusal in _REFUSALS):
        return (
            "Correct what the message names. To try bubblewrap alone: bwrap --unshare-all --ro-bind / / true"
        )
    if _read(root, "proc/1/comm") == "bwrap" or (root / ".flatpak-info").exists():
        return _NESTED
    # A container sees its host's kernel settings, but changing them from inside would not help.
    if (root / ".dockerenv").exists() or (root / "run/.containerenv").exists():
        return _CONTAINER
    if _read(root, "proc/self/uid_map").split() not in ([], ["0", "0", "4294967295"]):
        return _NESTED
    if _read(root, "proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
        return _APPARMOR
    if _read(root, "proc/sys/kernel/unprivileged_userns_clone") == "0":
        return "User namespaces are switched off. Allow them: sudo sysctl kernel.unprivileged_userns_clone=1"
    if _read(root, "proc/sys/user/max_user_namespaces") == "0":
        return "User namespaces are switched off. Allow them: sudo sysctl user.max_user_namespaces=15000"
    if "Seccomp:\t2" in _read(root, "proc/self/status"):
        return _NESTED
    return "bubblewrap needs a kernel that lets ordinary users create user namespaces (on Windows, WSL 2)."


def _read(root: Path, name: str) -> str:
    try:
        return (root / name).read_text(errors="replace").strip()
    except OSError:
        return ""
