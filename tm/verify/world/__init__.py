"""What a check can see: its environment, toolchains, registry settings and isolation."""
