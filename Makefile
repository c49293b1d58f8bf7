PYTHON ?= python3
BIN := .venv/bin
RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)
SET_UP := pyproject.toml tools/set_up.py

# The tests start many processes, and each would otherwise compile all of torch's Python again.
export PYTHONPYCACHEPREFIX := $(CURDIR)/.bytecode
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo docs floors interop lint-js memcheck test test-slow wheel

# Train an agent, and rank it against the expert and the baselines.
demo: .venv/.train,web
	$(BIN)/crib train --out $(RUN)
	$(BIN)/crib tournament $(RUN) expert heuristic greedy random --games 10000

# Many tests wait on a browser or a child process, so three workers keep two cores busy.
# Compiled code checks no bounds, so the rule tests run again with checks and a cache of their own.
test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 3 --dist loadfile -m "not slow"
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=.venv/bounds-cache $(BIN)/pytest -n 2 --dist loadfile -m "rules and not slow"

# Debian keeps ESLint's modules where only its own build of Node looks.
lint-js:
	NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint --format unix cli/crib_cli/web/static agents/crib_agents/replays

test-slow: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile -m slow

# Every kernel under valgrind, which sees what bounds checks cannot: the use of freed memory.
memcheck: .venv/.dev
	$(BIN)/python tools/memcheck.py

# The manual as a site, in site/. A broken link or anchor fails the build.
docs: .venv/.dev
	$(BIN)/mkdocs build --strict

# Install the package as users do, away from the checkout, and use it.
wheel: .venv/.dev
	bash .ci/check-install

# The examples of docs/other-libraries.md, against the real packages.
interop: .venv-interop/.done
	.venv-interop/bin/pytest tests/interop

# The quick tests use each dependency, here at the lowest version that pyproject.toml allows.
floors: .venv-floors/.done
	.venv-floors/bin/pytest @tests/quick.txt

# The stamp's name is the extra to install.
.venv/.%: $(SET_UP)
	$(PYTHON) tools/set_up.py $*
	touch $@

.venv-interop/.done: $(SET_UP)
	$(PYTHON) tools/set_up.py interop --venv $(@D)
	touch $@

.venv-floors/.done: $(SET_UP)
	$(PYTHON) tools/set_up.py tests,minari --venv $(@D) --floors
	touch $@
