name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # Debian 12 has packages of LLVM 22.
    container: debian:12
    timeout-minutes: 90
    steps:
      - name: Install what the other steps need
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends bzip2 ca-certificates curl git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      # scripts/setup fetches the vendors' libraries with it.
      - uses: mamba-org/setup-micromamba@v2
      - name: Keep ccache's results, and the files that clang-tidy has passed
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/gpuc
          key: build-${{ github.sha }}
          restore-keys: build-
      - run: .ci/run
