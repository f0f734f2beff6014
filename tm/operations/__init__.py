"""What users ask for. Each operation returns one typed result and prints nothing."""
