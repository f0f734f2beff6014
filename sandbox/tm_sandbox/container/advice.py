"""Why a container did not start, and what to do about it."""

import sys

from tm_sandbox.protocol import SandboxClient, Unavailable

_SIGNS_OF_UNSHARED_FOLDERS = ("bind source path", "mounts denied", "statfs", "invalid mount")


def no_sdk(client: SandboxClient) -> Unavailable:
    return Unavailable(
        "The container sandbox needs the docker SDK for Python, which is not installed.",
        f"{client.install_sdk}:\n  {sys.executable} -m pip install docker",
    )


def no_image_named(client: SandboxClient) -> Unavailable:
    return Unavailable("The container sandbox needs an image.", f"Name one in {client.image_setting}.")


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


def no_image(image: str, complaint: str, client: SandboxClient) -> Unavailable:
    return Unavailable(
        f"The image {image} is not here and could not be pulled: {complaint}",
        f"Correct {client.image_setting}, or build or fetch the image yourself: docker pull {image}",
    )


def copy_unseen(complaint: str, client: SandboxClient) -> Unavailable:
    return Unavailable(f"The container engine cannot see the copy: {complaint}", _share(client))


def files_not_yours(client: SandboxClient) -> Unavailable:
    return Unavailable("The container engine cannot give a check files that belong to you.", _share(client))


def not_started(complaint: str, client: SandboxClient) -> Unavailable:
    complaint = " ".join(complaint.split())
    if any(sign in complaint.lower() for sign in _SIGNS_OF_UNSHARED_FOLDERS):
        return copy_unseen(complaint, client)
    if "/bin/sh" in complaint or "exec format" in complaint.lower():
        fix = f"Set {client.image_setting} to an image for this processor that has /bin/sh and env."
    else:
        fix = "Correct what the message names. To try the engine alone: docker run --rm IMAGE true"
    return Unavailable(f"The container would not start: {complaint}", fix)


def _share(client: SandboxClient) -> str:
    return f"Use an engine on this computer. If it runs in a virtual machine, {client.share_folders}"
