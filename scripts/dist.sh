#!/usr/bin/env bash
# Builds an archive of the redfence command for each system, with checksums, in dist/.
set -euo pipefail
version=${VERSION:-$(git describe --tags --always --dirty)}
rm -rf dist
mkdir dist

for target in {linux,darwin,windows}/{amd64,arm64}; do
	os=${target%/*} arch=${target#*/}
	name=redfence_${version}_${os}_$arch
	echo "dist/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.version=$version" -o "dist/$name/" ./cmd/redfence
	cp LICENSE README.md "dist/$name/"
	tar -czf "dist/$name.tar.gz" -C dist "$name" # Windows has tar too
	rm -r "dist/$name"
done
cd dist
shasum -a 256 -- *.tar.gz >SHA256SUMS
