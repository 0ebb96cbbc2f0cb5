"""What is done to one tool result or document: folded, stripped of blobs, shortened, or left as a stub."""
