# The modules that users fetch beside the root, and that pin a version of it.
PINNED := redlockotel contrib/pgxfence contrib/s3fence contrib/gocronlock contrib/kubelock
# examples needs those for the manual's snippets, and finds them compiled.
MODULES := . $(PINNED) examples bench deploy
GOLANGCI_LINT := v2.15.0
APIDIFF := v0.0.0-20261121134650-e1094eeca1b5
BIN := $(CURDIR)/bin
LINTER := $(BIN)/golangci-lint-$(GOLANGCI_LINT)

# Most tests wait for servers, so more run at once than there are cores.
TESTFLAGS ?= -race -count=1 -parallel 4 -timeout 15m

each = @set -e; for module in $(MODULES); do echo "== $$module: $@"; (cd $$module && $(1)); done

.PHONY: test servers lint linter check bench mutants simulate fuzz compat installs pin dist image

# Every module's tests, on real servers.
test: servers
	@scripts/test.sh "$(MODULES)" $(TESTFLAGS)

# Installs what the tests run against, where it is missing.
servers:
	@scripts/install-servers.sh

# With -race, lint and check reuse what the tests have compiled.
lint: $(LINTER)
	$(call each,GOFLAGS="-race $$(go env GOFLAGS)" $< run ./...)

linter: $(LINTER)

$(LINTER):
	GOBIN=$(BIN) go install -ldflags=-w github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT)
	mv $(BIN)/golangci-lint $@

check:
	$(call each,go vet -race ./... && go build -race ./... && go mod tidy -diff)
	for os in darwin windows; do GOOS=$$os go build -gcflags='all=-N -l -dwarf=false' -o /dev/null ./cmd/redfence || exit; done

# ARGS=-h lists the benchmark's flags. They can hold passwords, so make does not echo them.
bench: servers
	@go -C bench run . $(ARGS)

# Takes each safety rule out in turn, and checks that its test fails.
mutants: servers
	go run ./internal/testkit/mutants $(ARGS)

# Runs the protocol on a simulated network, once for each seed. ARGS=-h lists the flags.
SEEDS ?= 1-200
simulate:
	@go run ./internal/sim/simulate -seeds '$(SEEDS)' $(ARGS)

FUZZTIME ?= 1m
fuzz:
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ target; do \
		go -C $$(dirname $$file) test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) || exit 1; \
	done

# Fails if the API or the command breaks a program written against the commit BASE.
BASE ?= b581d28
compat: servers $(BIN)/apidiff-$(APIDIFF)
	@scripts/compat.sh $(BIN)/apidiff-$(APIDIFF) "$(BASE)"

$(BIN)/apidiff-$(APIDIFF):
	GOBIN=$(BIN) go install golang.org/x/exp/cmd/apidiff@$(APIDIFF)
	mv $(BIN)/apidiff $@

# Fails if a module does not install, or its examples fail, outside the checkout.
INSTALLS ?= . $(PINNED)
installs:
	@scripts/installs.sh $(INSTALLS)

# Has the pinned modules require the root module at the commit or tag AT.
AT ?= HEAD
pin:
	@scripts/pin.sh "$(AT)" $(PINNED)

dist:
	@scripts/dist.sh

# The command's container image.
IMAGE ?= redfence
image:
	CGO_ENABLED=0 GOOS=linux go build -trimpath -o dist/image/redfence ./cmd/redfence
	docker build -f deploy/Containerfile -t $(IMAGE) dist/image
