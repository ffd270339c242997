name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yaml

  release:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    env:
      GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - name: Publish the image
        run: |
          version=${GITHUB_REF_NAME#v}
          make image VERSION="$version"
          go install github.com/google/go-containerregistry/cmd/crane@v0.22.1
          crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GITHUB_TOKEN"
          crane push bin/image "ghcr.io/${GITHUB_REPOSITORY,,}:$version"
      - name: Publish the chart
        run: |
          version=${GITHUB_REF_NAME#v}
          helm package charts/dovetail --version "$version" --app-version "$version" --destination bin
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GITHUB_TOKEN"
          helm push "bin/dovetail-$version.tgz" "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
      # Last, so that a release is announced only once it can be installed.
      - name: Publish the archives
        uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          args: release --clean
