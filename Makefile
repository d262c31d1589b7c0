PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# Each worker starts nodes of its own.
WORKERS ?= 2
# Hundreds of tests start eskit anew, and would each compile it again.
unexport PYTHONDONTWRITEBYTECODE
PYTEST := $(BIN)/pytest --numprocesses $(WORKERS) --dist loadgroup

.PHONY: test check lint demo bench eval docs

test: lint
	$(PYTEST) $(ARGS)

check: lint
	$(PYTEST) -m "not live and not slow" $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(INSTALLED)
	$(BIN)/eskit index list --host demo --sort size --limit 5
	@echo
	$(BIN)/eskit health report --host demo
	@echo
	@echo 'Next:'
	@echo '  $(BIN)/eskit health fix --dry-run --host demo      # the requests that would fix it'
	@echo '  $(BIN)/eskit ai --host demo "why is it yellow?"    # needs a model: see docs/agent.md'
	@echo '  $(BIN)/eskit host add prod                         # your own cluster'

bench: $(INSTALLED)
	$(BIN)/python -m bench $(ARGS)

eval: $(INSTALLED)
	$(BIN)/python -m evals $(ARGS)

docs: $(INSTALLED)
	$(BIN)/python -m scripts.docs
	$(BIN)/python -m scripts.picture
	$(BIN)/python -m tests.support.contracts

$(INSTALLED): pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
