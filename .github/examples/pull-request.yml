# For TiDB's own repository: copy it to .github/workflows there. See docs/continuous.md.
name: ddlfuzz

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled]
    paths: ["pkg/ddl/**", "pkg/meta/**", "pkg/table/**", "pkg/executor/**"]

permissions:
  contents: read

concurrency:
  group: ddlfuzz-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  regressions:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      # This is the pull request merged into its base branch, so its first parent is the build without it.
      - uses: actions/checkout@v4
        with:
          path: tidb
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          repository: ddlfuzz/ddlfuzz
          path: ddlfuzz
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: tidb/go.mod
          cache-dependency-path: "*/go.sum"
      - run: go install ./cmd/ddlfuzz
        working-directory: ddlfuzz
      - name: Build with the change, and without
        working-directory: tidb
        run: |
          make server
          mv bin/tidb-server ../new
          git checkout --quiet --force HEAD^1
          make server
          mv bin/tidb-server ../old
      - name: Fuzz
        env:
          # A label such as focus/modify-column aims the run.
          LABELS: ${{ toJSON(github.event.pull_request.labels.*.name) }}
        run: |
          focus=$(jq -r 'map(select(startswith("focus/")) | ltrimstr("focus/")) | join(",")' <<< "$LABELS")
          ddlfuzz run --target tidb-bin:./new --baseline tidb-bin:./old --focus "$focus" --duration 10m --out results
      - name: Summarize
        if: ${{ !cancelled() && hashFiles('results/run.json') != '' }}
        run: |
          ddlfuzz report --markdown results >> "$GITHUB_STEP_SUMMARY"
          ddlfuzz report results
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && hashFiles('results/run.json') != '' }}
        with:
          name: ddlfuzz
          path: results
