"""timemachine.yml: parsing, the approval hash, and guessing from profiles."""
