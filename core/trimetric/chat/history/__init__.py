"""What is done to a conversation as it grows: appended to, compacted, and searched for what a question needs."""
