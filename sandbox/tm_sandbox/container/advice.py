"""Why a container did not start, and what to do about it."""

import sys

from tm_sandbox.protocol import Unavailable

NO_SDK = Unavailable(
    "The container sandbox needs the docker SDK for Python, which is not installed.",
    "Install tm with its docker extra, timemachine-cli[docker], or add the SDK to it:\n"
    f"  {sys.executable} -m pip install docker",
)
NO_IMAGE_NAMED = Unavailable("The container sandbox needs an image.", "Name one in verify.image.")
_SHARE = (
    "Use an engine on this computer. If it runs in a virtual machine, share TM_HOME (~/.timemachine) and "
    "verify.readPaths with it for writing, or set TM_HOME to a folder that is shared."
)
_UNSEEN = ("bind source path", "mounts denied", "statfs", "invalid mount")


def no_context(name: str) -> Unavailable:
    return Unavailable(
        f"The Docker context {name} is missing or damaged.",
        "Choose another with docker context use, or set DOCKER_HOST.",
    )


def no_engine(address: str, complaint: str) -> Unavailable:
    if "Permission denied" in complaint:
        return Unavailable(
            f"You are not allowed to use the container engine at {address}.",
            "Use a rootless engine, or join the docker group, which is as good as being root: "
            "sudo usermod -aG docker $USER",
        )
    podman = "podman machine start" if sys.platform == "darwin" else "systemctl --user start podman.socket"
    return Unavailable(
        f"No container engine answers at {address}: {complaint}",
        f"Start Docker, or Podman ({podman}), or set DOCKER_HOST to the engine's socket.",
    )


def no_image(image: str, complaint: str) -> Unavailable:
    return Unavailable(
        f"The image {image} is not here and could not be pulled: {complaint}",
        f"Correct verify.image, or build or fetch the image yourself: docker pull {image}",
    )


def copy_unseen(complaint: str) -> Unavailable:
    return Unavailable(f"The container engine cannot see the copy: {complaint}", _SHARE)


def files_not_yours() -> Unavailable:
    return Unavailable("The container engine cannot give a check files that belong to you.", _SHARE)


def not_started(complaint: str) -> Unavailable:
    complaint = " ".join(complaint.split())
    if any(sign in complaint.lower() for sign in _UNSEEN):
        return copy_unseen(complaint)
    if "/bin/sh" in complaint or "exec format" in complaint.lower():
        fix = "Set verify.image to an image for this processor that has /bin/sh and env."
    else:
        fix = "Correct what the message names. To try the engine alone: docker run --rm IMAGE true"
    return Unavailable(f"The container would not start: {complaint}", fix)
