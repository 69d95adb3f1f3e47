# Part of the Makefile. The tools have pins of their own, so that a newer one retrains nothing.
EXTRAS := .venv/extras

.PHONY: tools unit test integration lint lowest

tools: setup .venv/tools

# The tests that start no project and are not marked slow.
unit: tools
	$(BIN)/python -m pytest -n 2 -m "not slow" --ignore tests/integration

test: run tools
	$(BIN)/python -m pytest -n 2 --ignore tests/integration

# Starts and stops S3, PostgreSQL, MLflow and Ray servers on loopback, and downloads a backbone.
integration: tools $(EXTRAS)/installed
	PATH="$$PWD/$(EXTRAS)/bin:$$PATH" PYTHONPATH="$$(echo "$$PWD"/$(EXTRAS)/lib/*/site-packages)" \
		$(BIN)/python -m pytest -n 2 tests/integration

lint: tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/tools: requirements-dev.lock .venv/installed
	$(PIP_INSTALL) -r requirements-dev.lock
	@touch $@

# In a folder of their own, so that everything else is still tested without them.
$(EXTRAS)/installed: requirements-extras.lock .venv/installed
	rm -rf $(EXTRAS)
	$(PIP_INSTALL) --no-warn-script-location --prefix $(EXTRAS) -r requirements-extras.lock
	@mkdir -p $(EXTRAS) && touch $@

lock::
	$(COMPILE) --group dev -c requirements.lock -c requirements-extras.lock -o requirements-dev.lock

# The tests again, on the lowest versions that pyproject.toml allows. Needs uv.
lowest:
	uv venv --quiet --clear --seed .venv/lowest
	uv pip install --quiet --python .venv/lowest --resolution lowest-direct -e .
	uv pip install --quiet --python .venv/lowest --no-deps -r requirements-dev.lock
	.venv/lowest/bin/python -m pytest -n 2 --ignore tests/integration
