"""What the sandbox library is told about tm, so that its advice names the keys of timemachine.yml."""

from pathlib import Path

from tm_sandbox.protocol import SandboxClient


def sandbox_client(tm_home: str) -> SandboxClient:
    """The `client` to give `tm_sandbox.backends.create` for a backend whose advice the user will read."""
    return SandboxClient(
        folder=Path(tm_home),
        image_setting="verify.image",
        install_sdk="Install tm with its docker extra, timemachine-cli[docker], or add the SDK to it",
        share_folders="share TM_HOME (~/.timemachine) and verify.readPaths with it for writing, "
        "or set TM_HOME to a folder that is shared.",
        use_container="Use a container instead: set verify.image, and verify.sandbox to container.",
        use_native="Set verify.sandbox to auto, then run tm init.",
    )
