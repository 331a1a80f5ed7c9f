# Builds and tries a wheel for each platform and each version of Python. A tag also puts them into a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    name: ${{ matrix.platform.target }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.platform.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # The binding takes offsets from the interpreter's headers, so each version needs a wheel of its own.
        python: ["3.10", "3.11", "3.12", "3.13", "3.14"]
        platform:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.platform.target }}
          manylinux: "2_28"
          args: --release --locked --interpreter python${{ matrix.python }} --out dist
      - name: Install the wheel
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install dist/*.whl -r requirements/recorder-test.txt
      - name: Record and read with it
        run: |
          "$RUNNER_TEMP/venv/bin/pytest" -q tests/test_wheel.py
      - uses: actions/upload-artifact@v5
        with:
          name: wheel-${{ matrix.platform.target }}-${{ matrix.python }}
          path: dist/*.whl
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: wheel
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          pattern: wheel-*
          merge-multiple: true
          path: dist
      - name: Check that the tag names the wheels' version
        run: ls dist/inferprof-"${GITHUB_REF_NAME#v}"-*.whl
      - name: Make a draft release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/*.whl --repo "$GITHUB_REPOSITORY" --draft --generate-notes
