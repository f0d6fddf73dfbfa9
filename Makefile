PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
VENV ?= .venv
DEV := $(VENV)/$(BIN)
INSTALL ?= $(DEV)/python -m pip install
DEMO := .venv-demo/$(BIN)

# A strict editable install links each file, so that mypy and editors resolve every import. It is
# redone when a source folder gains or loses a file.
SOURCES := $(shell find core envs agents wrappers experiments -type f -not -path '*/__pycache__/*')
LISTING := $(VENV)/installed-$(firstword $(shell echo $(sort $(SOURCES)) | cksum))

.PHONY: demo test lint docs install

demo: .venv-demo/installed
	$(DEMO)/banditarium demo

# Many tests start a Python, which without bytecode would compile all its imports again.
test: export PYTHONDONTWRITEBYTECODE :=
test: install
	$(DEV)/python -m pytest -n auto --dist worksteal

lint: install
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy -p banditarium
	$(DEV)/lint-imports

# A broken link, or a public name without a docstring, is an error.
docs: install
	$(DEV)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs . build/site

install: $(LISTING)

# Its own environment, because the demo needs no torch.
.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	$(DEMO)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

# TORCH names a particular build to install first, such as a small one for the CPU.
$(LISTING): pyproject.toml | $(VENV)/pyvenv.cfg
	$(if $(TORCH),$(INSTALL) --quiet '$(TORCH)')
	$(INSTALL) --quiet --editable '.[dev]' --config-settings editable_mode=strict
	rm -f $(VENV)/installed-*
	touch $@
