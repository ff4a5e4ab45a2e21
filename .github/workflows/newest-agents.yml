# Finds out when a new version of an agent breaks its hook, its tools' table or its transcripts.
name: Newest agents

on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  live:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install the oldest Rust that Hookward supports
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          rustup default "$version"
      - name: Run the live suite
        # The runner has Miniconda, though not on the PATH. Its second disk has room for the agents.
        run: >-
          sudo env PATH="$PATH:$CONDA/condabin" RUSTUP_HOME="$HOME/.rustup" AGENT_HOSTS=/mnt/agent-hosts
          tests/newest
      - name: List the versions that were tested
        if: ${{ !cancelled() }}
        run: |
          for file in /mnt/agent-hosts/*/.newest; do
            echo "- $(basename "$(dirname "$file")") $(cat "$file")"
          done >>"$GITHUB_STEP_SUMMARY"
