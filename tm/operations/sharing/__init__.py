"""What leaves this computer or arrives on it: push, pull and replays."""
