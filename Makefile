PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test check benchmark

example: .venv/installed
	$(BIN)/python examples/retrieval.py

test: .venv/installed
	$(BIN)/pytest -q

check: .venv/installed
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
