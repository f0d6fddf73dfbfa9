PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
DEV := .venv/$(BIN)
DEMO := .venv-demo/$(BIN)

# A strict editable install links each file, so that mypy and editors resolve every import. It is
# redone when a source folder gains or loses a file.
SOURCES := $(shell find core envs agents wrappers experiments -type f -not -path '*/__pycache__/*')
LISTING := .venv/installed-$(firstword $(shell echo $(sort $(SOURCES)) | cksum))

.PHONY: demo test lint install

demo: .venv-demo/installed
	$(DEMO)/banditarium demo

test: install
	$(DEV)/python -m pytest -n auto

lint: install
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy -p banditarium
	$(DEV)/lint-imports

install: $(LISTING)

# Its own environment, because the demo needs no torch.
.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	$(DEMO)/python -m pip install --quiet --editable .
	touch $@

# TORCH names a particular build to install first, such as a small one for the CPU.
$(LISTING): pyproject.toml
	$(PYTHON) -m venv .venv
	$(if $(TORCH),$(DEV)/python -m pip install --quiet '$(TORCH)')
	$(DEV)/python -m pip install --quiet --editable '.[dev]' --config-settings editable_mode=strict
	rm -f .venv/installed-*
	touch $@
