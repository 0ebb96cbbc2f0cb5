PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test test-neural test-extras test-notebooks test-vllm check benchmark

example: .venv/installed
	$(BIN)/python examples/retrieval.py

test: .venv/installed
	$(BIN)/pytest -q

test-neural: .venv/extras
	$(BIN)/pytest -q tests/models tests/engines

test-extras: .venv/extras
	$(BIN)/pytest -q tests/evaluation tests/service tests/test_docs.py tests/test_notebooks.py -k "not calibrate_and_evaluate"

test-notebooks: .venv/extras
	$(BIN)/pytest -q tests/test_notebooks.py

test-vllm:
	test -x .venv-vllm/bin/pytest || tests/real_vllm/install.sh .venv-vllm
	.venv-vllm/bin/pytest -q -o addopts=--import-mode=importlib tests/real_vllm

check: .venv/extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

benchmark: .venv/extras
	$(if $(DATA),,$(error name the data folder: make benchmark DATA=FOLDER))
	$(BIN)/pip install -q -r benchmarks/requirements.txt
	test -d .benchmarks/left-out || $(BIN)/python -m benchmarks.fit $(DATA)
	$(BIN)/python -m benchmarks.quality $(DATA)
	$(BIN)/python -m benchmarks.speed $(DATA)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e ".[langchain,llamaindex,dev]"
	touch $@

.venv/extras: .venv/installed
	$(BIN)/pip install -q -e ".[neural,openai,eval,ray]"
	touch $@
