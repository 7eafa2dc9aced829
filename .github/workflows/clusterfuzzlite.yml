# Fuzzes each pull request for ten minutes, and the main branch for an hour a night.
name: ClusterFuzzLite

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "43 3 * * *"
    - cron: "43 9 * * 0"

permissions:
  actions: read
  contents: read

jobs:
  # A pull request's crash is tried on the last of these builds, and is not reported if that has it too.
  build:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency:
      group: clusterfuzzlite-build
      cancel-in-progress: true
    steps:
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: go
          sanitizer: address
          github-token: ${{ github.token }}
          upload-build: true

  fuzz:
    if: github.event_name != 'push'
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
