PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# Each worker starts nodes of its own.
WORKERS ?= 2
PYTEST := $(BIN)/pytest --numprocesses $(WORKERS) --dist loadgroup

.PHONY: test check lint demo bench eval docs

test: lint
	$(PYTEST) $(ARGS)

check: lint
	$(PYTEST) -m "not live" $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Exit 2 means that no model is configured, and eskit has just said how to add one.
demo: $(INSTALLED)
	$(BIN)/eskit index list --host demo
	$(BIN)/eskit health report --host demo
	$(BIN)/eskit ai --host demo "health report for host demo" || [ $$? -eq 2 ]

bench: $(INSTALLED)
	$(BIN)/python -m bench $(ARGS)

eval: $(INSTALLED)
	$(BIN)/python -m evals $(ARGS)

docs: $(INSTALLED)
	$(BIN)/python -m scripts.docs
	$(BIN)/python -m scripts.picture

$(INSTALLED): pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
