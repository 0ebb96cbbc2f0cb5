PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test test-neural test-vllm check benchmark

example: .venv/installed
	$(BIN)/python examples/retrieval.py

test: .venv/installed
	$(BIN)/pytest -q

test-neural: .venv/neural
	$(BIN)/pytest -q tests/neural

test-vllm:
	test -x .venv-vllm/bin/pytest || tests/real_vllm/install.sh .venv-vllm
	.venv-vllm/bin/pytest -q -o addopts=--import-mode=importlib tests/real_vllm

check: .venv/neural
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/installed
	$(if $(DATA),,$(error name the data folder: make benchmark DATA=FOLDER))
	$(BIN)/pip install -q -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks.quality $(DATA)
	$(BIN)/python -m benchmarks.speed $(DATA)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e ".[langchain,llamaindex,dev]"
	touch $@

.venv/neural: .venv/installed
	$(BIN)/pip install -q -e ".[neural,openai,eval]"
	touch $@
