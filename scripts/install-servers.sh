#!/bin/sh
# Installs the programs that the tests run, where they are missing.
set -eu
PATH=$PATH:/usr/sbin:/sbin

# The S3 server is built once, outside the checkout. internal/testkit/daemon looks for it there.
versitygw=v1.8.0
folder=$HOME/.cache/redfence/versitygw-$versitygw
if [ ! -x "$folder/versitygw" ]; then
	echo "Building versitygw $versitygw with go install, for the tests, in $folder"
	GOBIN=$folder nice go install -race=false -ldflags='-s -w' "github.com/versity/versitygw/cmd/versitygw@$versitygw"
fi

apt='' brew=''

# need APT-PACKAGE BREW-FORMULA PROGRAM-OR-FILE...: one of the last is enough.
need() {
	package=$1 formula=$2
	shift 2
	for candidate; do
		if [ -e "$candidate" ] || command -v "$candidate" >/dev/null; then return; fi
	done
	apt="$apt $package" brew="$brew${formula:+ $formula}"
}

need redis-server redis "${REDIS_SERVER:-redis-server}" valkey-server
need postgresql postgresql@17 /usr/lib/postgresql/*/bin/initdb /opt/homebrew/opt/postgresql*/bin/initdb /usr/local/opt/postgresql*/bin/initdb initdb
need pgbouncer pgbouncer pgbouncer
need mariadb-server mariadb mariadbd
need etcd-server etcd etcd
need spin spin spin
need prometheus prometheus prometheus
need systemd '' systemd-analyze
need nutcracker nutcracker nutcracker
need gcc '' gcc # for the race detector and the model checker
need libc6-dev '' /usr/include/stdio.h
need libfaketime '' /usr/lib/*/faketime/libfaketime.so.1
if command -v docker >/dev/null && ! docker compose version >/dev/null 2>&1; then
	need docker-compose docker-compose docker-compose
fi

if command -v apt-get >/dev/null; then
	[ -n "$apt" ] || exit 0
	echo "Installing with apt-get, for the tests:$apt"
	sudo=$([ "$(id -u)" = 0 ] || echo sudo)
	$sudo apt-get update -qq
	# shellcheck disable=SC2086 # a list of words
	$sudo env PATH="$PATH" DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $apt
elif [ -z "$brew" ]; then
	exit 0
elif command -v brew >/dev/null; then
	echo "Installing with Homebrew, for the tests:$brew"
	# shellcheck disable=SC2086 # a list of words
	brew install $brew
else
	echo "Found neither apt-get nor Homebrew. Install these, then run make again:$brew" >&2
	exit 1
fi
