# Shards that share nothing, and one job that joins their folders. See docs/continuous.md.
name: Campaign

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      duration:
        description: How long each shard runs
        default: 30m

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go install ./cmd/ddlfuzz
      - name: Fuzz
        env:
          # A secret, since a target string may hold a password. Unset, it is the simulator.
          DDLFUZZ_TARGET: ${{ secrets.DDLFUZZ_TARGET || 'sim' }}
          KNOWN: ${{ vars.DDLFUZZ_KNOWN }}
          DURATION: ${{ inputs.duration || '30m' }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          ddlfuzz run --shard "$SHARD" --seed "$GITHUB_RUN_ID" --duration "$DURATION" --known "$KNOWN" --out shard
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shard
          include-hidden-files: true
          retention-days: 7

  merge:
    needs: shard
    # A shard with a finding fails, and that is when the report matters.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go install ./cmd/ddlfuzz
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - run: ddlfuzz corpus merge merged shards/*
      - run: ddlfuzz report merged
      - uses: actions/upload-artifact@v4
        with:
          name: campaign
          path: merged
