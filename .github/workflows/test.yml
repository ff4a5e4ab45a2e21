# The tests that need only Rust, on each real system. Those that need more run on Debian, from .ci/run.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  native:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - name: Keep line ends as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install the oldest Rust that Hookward supports
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --component clippy
          rustup default "$version"
      - run: cargo clippy --workspace --lib --bins --tests --locked -- -D warnings
      - run: cargo test --workspace --locked --no-fail-fast
      - name: Test the service, the registry and the access lists
        if: runner.os == 'Windows' && !cancelled()
        env:
          HOOKWARD_THROWAWAY: runner
        run: cargo test --workspace --locked --test windows -- --ignored
