"""Docker or Podman, through the docker SDK."""
