PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

.PHONY: install demo test test-quick test-long test-slow lint types docs site lock servers

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.lock
	$(BIN)/pip install --quiet --no-deps --no-build-isolation -e .
	touch $@

# Exits 1 (failed) and 3 (inconclusive) are verdicts: the audit itself finished.
demo: install
	$(BIN)/evenhand run examples/demo.yaml || { code=$$?; [ $$code = 1 ] || [ $$code = 3 ]; }

test: install
	$(PYTEST) -m 'not long and not slow'

test-quick: install
	$(PYTEST) --quick

test-long: install
	$(PYTEST) -m 'long and not slow'

test-slow: install
	$(PYTEST) -m slow $(TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo

types: install
	$(BIN)/mypy -p evenhand

docs: install
	$(BIN)/python -m docs.generator

site: install
	$(BIN)/zensical build --clean --strict

# Ollama, llama.cpp and an S3 server, for the tests against real servers.
servers: .tools/bin/weed

.tools/bin/weed:
	micromamba create --quiet --yes --prefix $(CURDIR)/.tools --override-channels \
		--channel conda-forge 'ollama=*=cpu*' 'llama.cpp=*=cpu*' seaweedfs

lock:
	$(BIN)/pip install --quiet --upgrade -e '.[local,dask,dev]' torch==2.13.0
	$(BIN)/pip freeze --all --exclude-editable --exclude pip | sed 's/+cpu$$//' > requirements.lock
