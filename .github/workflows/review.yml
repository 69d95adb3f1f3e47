# Trains a pull request and its base on the selected dataset, and fails if a model got worse.
name: Review

on: pull_request

permissions:
  contents: read

concurrency:
  group: review-${{ github.ref }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: actions/setup-python@v6
        with: {python-version: "3.11", cache: pip, cache-dependency-path: requirements.lock}
      - run: make setup
      - name: Install what an S3 remote needs
        run: if grep --quiet 's3://' .dvc/config; then make team; fi
      - name: Pull the data, then reproduce and compare base and head
        shell: bash
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          # For your DVC remote. Set them as the repository's secrets, with a key that can only read.
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
        run: make --silent review BASE="$BASE" | tee "$RUNNER_TEMP/review.md" "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: review
          path: ${{ runner.temp }}/review.md
