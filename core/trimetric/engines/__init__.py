"""The LLM and the GPU. A process has one local engine, and any number of servers."""
