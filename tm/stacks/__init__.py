"""What tm knows about languages and package managers, and guessing a project's check from it."""
