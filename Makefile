# build, run and test need only Go.

# The folder that `make run` shares, and further flags for `run` or `bench`.
DIR ?= testdata/sample
FLAGS ?=

FUZZTIME ?= 2m

GO ?= go
OPA ?= $(GO) tool opa

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

# "./..." leaves out testdata, dot folders and other modules, so they are listed.
find-dirs = $(sort $(patsubst %/,%,$(dir $(shell find ./.ci ./testdata -name node_modules -prune -o -name '$(1)' -print))))
OTHER_MODULES = $(call find-dirs,go.mod)
PACKAGES = ./... $(filter-out $(OTHER_MODULES) $(OTHER_MODULES:=/%),$(call find-dirs,*.go))

.PHONY: build run test lint lint-go lint-rego lint-deploy test-rego mutate sabotage fuzz bench kept-stores screenshot dist check-install

build:
	$(GO) build -o bin/ ./cmd/postern

run: build
	bin/postern share "$(DIR)" $(FLAGS)

test:
	$(GO) test ./...

lint: lint-go lint-rego lint-deploy

lint-go:
	$(GO) vet $(PACKAGES)
	golangci-lint run $(PACKAGES)
	for module in $(OTHER_MODULES); do (cd $$module && golangci-lint run ./...) || exit; done

lint-rego:
	$(OPA) fmt --list --fail rego
	$(OPA) check --strict --schema rego/schemas rego
	$(OPA) check --capabilities rego/capabilities.json --ignore '*_test.rego' rego
	regal lint rego

# The unit's program is not installed here, so a copy names one that is.
lint-deploy:
	shellcheck -x .ci/run .ci/check-install .ci/*.sh
	actionlint
	dockerfile-utils lint docs/deploy/Dockerfile
	mkdir -p bin && sed 's|/usr/local/bin/postern|/bin/true|' docs/deploy/postern.service >bin/postern.service
	systemd-analyze verify --man=no --recursive-errors=no bin/postern.service

test-rego:
	$(OPA) test --fail-on-empty rego
	$(OPA) test --coverage --threshold 100 rego >/dev/null

mutate:
	$(GO) run ./testdata/mutate rego

# Needs POSTERN_TEST_POSTGRES.
sabotage:
	CI=true $(GO) run ./testdata/sabotage

fuzz:
	grep -ro --include='*_test.go' '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ target; do \
		$(GO) test "$$(dirname "$$file")" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 5s || exit; done

# Needs Linux, node, rg and git. FLAGS=-wide times every operation instead.
bench: build
	cd testdata/bench && npm ci --ignore-scripts --no-audit --no-fund && $(GO) run . -postern ../../bin/postern $(FLAGS)

# Needs POSTERN_TEST_POSTGRES and pg_dump.
kept-stores:
	CI=true $(GO) test ./server -count=1 -run TestAKeptStoreStillWorks -keep-stores

# Needs Chromium and `npm ci --prefix testdata/clients`. Leaves every page in bin/screenshots.
screenshot:
	mkdir -p bin/screenshots
	CI=true POSTERN_SCREENSHOTS="$(CURDIR)/bin/screenshots" $(GO) test ./server/console -count=1 -run TestEveryPage
	install -m 644 bin/screenshots/access-desk-light.png docs/console.png

dist:
	$(GO) run ./.ci/dist $(VERSION) $(PLATFORMS)

check-install: dist
	.ci/check-install
