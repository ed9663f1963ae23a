name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.13
            3.11
      # The Slurm and full-disk tests need root. The reference data is not part of the repository.
      - run: sudo --preserve-env env "PATH=$PATH" WITHOUT_SHARED=1 .ci/run
