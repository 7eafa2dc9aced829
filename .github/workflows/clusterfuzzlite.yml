# Fuzzes each pull request for ten minutes, and the main branch for an hour a night.
name: ClusterFuzzLite

on:
  pull_request:
  schedule:
    - cron: "43 3 * * *"
    - cron: "43 9 * * 0"

permissions:
  actions: read
  contents: read

jobs:
  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: go
          sanitizer: address
          github-token: ${{ github.token }}
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          github-token: ${{ github.token }}
          sanitizer: address
          # The weekly run prunes the corpus that the nightly ones grow.
          mode: ${{ github.event_name == 'pull_request' && 'code-change' || github.event.schedule == '43 9 * * 0' && 'prune' || 'batch' }}
          fuzz-seconds: ${{ github.event_name == 'pull_request' && 600 || 3600 }}
