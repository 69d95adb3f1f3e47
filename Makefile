PYTHON ?= python3
# Stages call `python`, so the environment must come first on PATH.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps

.PHONY: run setup team review lock
.DELETE_ON_ERROR:

run: setup
	$(BIN)/dvc repro

# What an S3 remote needs.
team: setup
	$(BIN)/python -m pip install --quiet --disable-pip-version-check \
		-c requirements-extras.lock dvc-s3

# Markdown that compares HEAD with BASE, as pull requests get it.
BASE ?= main
review: setup
	@.ci/review "$(BASE)"

# An environment does not survive a move, so it remembers where it was made.
ifneq ($(shell cat .venv/installed 2>/dev/null),$(CURDIR))
.PHONY: .venv/installed
endif

setup: .venv/installed .git

.venv/installed: requirements.lock pyproject.toml classline.pth
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info[:2] <= (3, 13) else \
		"Classline needs Python 3.11 to 3.13. Name one: make PYTHON=python3.13")'
	@$(PYTHON) -c 'import platform, sys; \
		sys.exit((platform.system(), platform.machine()) == ("Darwin", "x86_64") and \
		"Classline does not run on an Intel Mac, for which TensorFlow has no packages. " \
		"On Apple silicon, name an arm64 Python: make PYTHON=/opt/homebrew/bin/python3.13")'
	@test "$$(cat $@ 2>/dev/null)" = "$$(pwd -P)" || $(PYTHON) -m venv --clear .venv
	@echo "Installing into .venv, which takes a few minutes the first time."
	$(PIP_INSTALL) -r requirements.lock -e .
	@pwd -P > $@

# DVC experiments start from a commit.
.git:
	git init --quiet
	git symbolic-ref HEAD refs/heads/main
	git add --all
	git -c user.name="$$(git config user.name || echo Classline)" \
		-c user.email="$$(git config user.email || echo classline@localhost)" \
		commit --quiet --message "Start the project"

# Needs uv. Versions that are already pinned stay. Every Python gets the same, so one test covers all.
COMPILE := uv pip compile --universal --python-version 3.11 --fork-strategy fewest \
	--no-annotate --no-header -q
lock::
	$(COMPILE) pyproject.toml -o requirements.lock
	$(COMPILE) pyproject.toml $(addprefix --extra ,ray jax team integration) \
		-c requirements.lock -o requirements-extras.lock

# Classline's own checks. A project from `classline init` has none.
-include tests/checks.mk
