PYTHON ?= python3
BIN := .venv/bin

# Q stays text: make doesn't expand it, and the shell reads it from the environment.
override Q := $(value Q)
export Q
MAKEOVERRIDES :=

.PHONY: run chat web test coverage lint record docs runtime development

run: runtime
	@$(BIN)/agent ask -- "$$Q"

chat: runtime
	@$(BIN)/agent chat

web: runtime
	@PYTHONPATH=scripts $(PYTHON) -c "import bootstrap; bootstrap.install('page')"
	@$(BIN)/agent web

test: development
	$(BIN)/pytest -n 2

coverage: development
	$(BIN)/pytest -n 2 --cov

lint: development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# See cassettes/README.md for the server that this needs.
record: development
	$(BIN)/pytest tests/test_recorded.py tests/models/test_recorded_providers.py --record-mode=rewrite

docs: development
	$(BIN)/python scripts/command_reference.py > docs/commands.md

runtime development:
	@$(PYTHON) scripts/bootstrap.py $@
