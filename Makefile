PYTHON ?= python3

.PHONY: demo test lint

demo: .venv-demo/installed build/kernels
	.venv-demo/bin/lmtools demo

test: .venv/installed build/kernels
	.venv/bin/pytest -q

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# numba notices an edit to a kernel's own file, but not one to a helper that the kernel takes from another.
build/kernels: $(shell find lmtools -name '*.py')
	find lmtools -name '*.nb[ic]' -delete
	mkdir -p build && touch $@

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install -q -e .
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install -q -e '.[test,lint]'
	touch $@
