"""What this machine has: its GPU, the memory there, and model files."""
