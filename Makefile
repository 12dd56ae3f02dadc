PYTHON ?= python3
BIN := .venv/bin
WORKSPACE := $${HOME}/claw-workspace
# Without cached bytecode, each worker and each claw that a test starts would compile all that it imports.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

.PHONY: install voice run demo login quick quick-tests quick-lowest test test-agents test-matrix test-voice lint smoke bench fuzz soak

install: .venv/.installed

.venv/.installed: pyproject.toml
	@echo "Installing claw into .venv. The first time takes a minute or so."
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

# The user's own Codex comes first. Without one, the extra brings it, but installs no command.
ifeq ($(shell command -v codex),)
install: $(BIN)/codex
endif

$(BIN)/codex: | .venv/.installed
	$(BIN)/python -m pip install --quiet --editable '.[codex]'
	@ln -sf "$$($(BIN)/python -c 'import codex_cli_bin as c; print(c.bundled_codex_path())')" $@

# Local speech recognition. A claw that is running uses it from the next voice note on.
voice: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable '.[voice]'
	@echo "Voice notes work now. The first one downloads the speech model."

# It names its Python in full, since `quick-lowest` points BIN at another environment.
.venv/.dev: .venv/.installed
	.venv/bin/python -m pip install --quiet --editable '.[codex,dev]'
	@touch $@

# The tests drive the real Claude Code and OpenCode and the SDKs of RongCloud, WeChat and WeCom, and check the
# page with axe. Without npm, those cases skip.
ifneq ($(shell command -v npm),)
test: .venv/agents/.installed .venv/rongcloud/.installed .venv/tencent/.installed .venv/axe/.installed
endif

.venv/agents/.installed: Makefile | .venv/.installed
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error \
		@anthropic-ai/claude-code@2.1.358 opencode-ai@1.19.5
	@touch $@

.venv/rongcloud/.installed: Makefile | .venv/.installed
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error \
		@rongcloud/engine@5.38.0 @rongcloud/imlib-next@5.38.0 ws@8
	@touch $@

# WeChat's SDK is a plugin. The program that it plugs into is its peer dependency, and is left out.
.venv/tencent/.installed: Makefile | .venv/.installed
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error \
		--legacy-peer-deps @tencent-weixin/openclaw-weixin@2.4.9 @wecom/aibot-node-sdk@1.0.7
	@touch $@

.venv/axe/.installed: Makefile | .venv/.installed
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error axe-core@4.14.1
	@touch $@

# Where no setting names a folder, the agent works in the one that claw starts from: never this one.
run: install
	@mkdir -p "$(WORKSPACE)" && claw="$$PWD/$(BIN)/claw" && cd "$(WORKSPACE)" && exec "$$claw" run

demo: install
	@exec $(BIN)/python -m tests.demo

login: install
	@exec $(BIN)/claw login $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Lint and types run beside the tests. tests/markers.py explains the markers.
quick: .venv/.dev
	@$(MAKE) --no-print-directory --jobs=2 lint quick-tests

quick-tests: .venv/.dev
	$(PYTEST) --quiet -m "not (agent_binary or browser or package_index)" $(ARGS)

# The same, with each dependency at the lowest version that pyproject.toml allows.
quick-lowest: .venv/lowest/.installed
	@$(MAKE) --no-print-directory quick BIN=.venv/lowest/bin

.venv/lowest/.installed: pyproject.toml | .venv/.installed
	$(PYTHON) -m venv --clear $(@D)
	grep -oE '"[a-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/"//; s/>=/==/' > $(@D)/floors.txt
	$(@D)/bin/python -m pip install --quiet --constraint $(@D)/floors.txt --editable '.[codex,dev]'
	@touch $@

test: lint
	$(PYTEST) $(ARGS)

# The agent contract on Gemini CLI, Qwen Code, Kimi Code and Copilot CLI, which take about 750 MB to install.
test-agents: .venv/.dev .venv/acp-agents/.installed
	$(PYTEST) --timeout=600 -m other_agent tests/agents $(ARGS)

# Qwen Code and Kimi Code need Node 22, so all four get a Node of their own. npm has a package for each platform.
NODE_PACKAGE = node-$(subst darwin-arm64,bin-darwin-arm64,$(shell node -p 'process.platform + "-" + process.arch'))

.venv/acp-agents/.installed: Makefile | .venv/.installed
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error \
		$(NODE_PACKAGE)@22.22.0 @google/gemini-cli@0.72.0 @qwen-code/qwen-code@0.24.4 \
		@moonshot-ai/kimi-code@2.1.0 @github/copilot@1.0.102
	@touch $@

# The link contract and a whole job against a real Synapse, with matrix-nio playing the people.
test-matrix: .venv/.dev .venv/synapse/.installed
	$(PYTEST) --timeout=300 -m synapse tests/e2e tests/synapse tests/links $(ARGS)

ifneq ($(shell command -v npm),)
test-matrix: .venv/agents/.installed
endif

# An environment of its own: Synapse is large, is licensed under the AGPL, and is only ever run as a program.
.venv/synapse/.installed: Makefile | .venv/.installed
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet matrix-synapse==1.163.2 matrix-nio==0.26.0
	@touch $@

# Synthesised speech through a real Whisper model. It needs espeak-ng and sox, and downloads about 1 GB.
test-voice: .venv/voice/.installed
	.venv/voice/bin/pytest --timeout=1800 --capture=no --quiet -m speech_model tests/attachments/voice $(ARGS)

# An environment of its own, so that `make test` still runs without the extra.
.venv/voice/.installed: pyproject.toml Makefile | .venv/.installed
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable '.[voice]' \
		hypothesis jiwer piper-tts pytest pytest-timeout pytest-trio
	@touch $@

smoke: .venv/.dev
	$(BIN)/pytest tests/test_smoke.py

bench: .venv/.dev
	$(BIN)/python -m bench $(ARGS)

# The baseline is given claw's own Codex binary, so the one that its SDK would bring is left out.
ifneq ($(shell command -v npm),)
bench: .venv/baseline/.installed
endif

.venv/baseline/.installed: Makefile | .venv/.installed
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error --omit=optional \
		@rongcloud/engine@5.38.0 @rongcloud/imlib-next@5.38.0 ws@8 @openai/codex-sdk@0.169.0 jsdom@26 fake-indexeddb@6
	@touch $@

# atheris has wheels for few platforms, so nothing else needs it.
.venv/.fuzz: .venv/.dev
	$(BIN)/python -m pip install --quiet --editable '.[fuzz]'
	@touch $@

fuzz: .venv/.fuzz
	$(BIN)/python -m tests.fuzz $(FUZZ_ARGS)

# The fuzzers get only a brief turn here: `make fuzz` gives each of them minutes.
soak: .venv/.dev
	$(BIN)/python -m tests.soak $(SOAK_ARGS)
	$(BIN)/python -m tests.machine
	$(MAKE) fuzz FUZZ_ARGS="--seconds 10"
