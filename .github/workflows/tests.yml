name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    name: ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-24.04
            targets: native,opengl,interpreter
          # This runner is arm64 with a paravirtual Metal device, which "native" reaches through wgpu.
          - os: macos-15
            targets: native,metal,interpreter
    env:
      METALWGSL_TEST_TARGETS: ${{ matrix.targets }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # nox gets Mesa 26 and actionlint from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Keep the naga that nox builds
        uses: actions/cache@v4
        with:
          path: .nox/tools/naga
          key: naga-${{ matrix.os }}-${{ hashFiles('noxfile.py') }}
      - run: .ci/run
