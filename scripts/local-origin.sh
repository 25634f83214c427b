# shellcheck shell=bash
# Sourced from the top of the checkout. Sets root to the root module's path, and
# has go fetch our modules from this repository, in place of the published one.
root=$(go list -m)
export GONOPROXY=${root%/*} GONOSUMDB=${root%/*} GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1
export GIT_CONFIG_KEY_0="url.file://$PWD.insteadOf" GIT_CONFIG_VALUE_0="https://$root"
