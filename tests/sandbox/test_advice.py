"""These systems cannot be had here, so each is a folder with the files that give it away."""

import sys

import pytest

from tm_sandbox.bubblewrap import advice

UID_MAP = "bwrap: setting up uid map: Permission denied"
NO_NAMESPACE = "bwrap: No permissions to create new namespace, likely because the kernel does not allow it"
UBUNTU = {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n"}


def lay_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    ("complaint", "files", "fix"),
    [
        (UID_MAP, UBUNTU, "bwrap-userns-restrict"),
        ("bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", UBUNTU, "bwrap-userns-restrict"),
        (NO_NAMESPACE, {**UBUNTU, ".dockerenv": ""}, "seccomp=unconfined"),
        ("bwrap: Can't mount proc on /newroot/proc", {"run/.containerenv": ""}, "systempaths=unconfined"),
        (NO_NAMESPACE, {**UBUNTU, "proc/self/uid_map": "1000 1000 1\n"}, "already inside a sandbox"),
        (NO_NAMESPACE, {"proc/sys/kernel/unprivileged_userns_clone": "0\n"}, "unprivileged_userns_clone=1"),
        (NO_NAMESPACE, {"proc/sys/user/max_user_namespaces": "0\n"}, "user.max_user_namespaces="),
        (NO_NAMESPACE, {"proc/self/uid_map": "  0  0 4294967295\n"}, "needs a kernel"),
        ("bwrap: Unknown option --json-status-fd", UBUNTU, "0.6 or later"),
        ("bwrap: Can't find source path /gone", UBUNTU, "what the message names"),
        ("bwrap: Can't find source path /srv/namespace", UBUNTU, "what the message names"),
    ],
)
def test_the_fix_fits_the_system(tmp_path, complaint, files, fix):
    problem = advice.not_started(complaint, lay_out(tmp_path, files))
    assert complaint.removeprefix("bwrap: ") in problem.reason
    assert fix in problem.fix


@pytest.mark.parametrize(
    ("release", "fix"),
    [
        ("ID=debian", "apt install bubblewrap"),
        ('ID="rocky"\nID_LIKE="rhel centos fedora"', "dnf install bubblewrap"),
        ("ID=other", "your system's bubblewrap package"),
    ],
)
def test_the_install_command_fits_the_distribution(tmp_path, monkeypatch, release, fix):
    monkeypatch.setattr(sys, "platform", "linux")
    assert fix in advice.not_installed(lay_out(tmp_path, {"etc/os-release": release})).fix
