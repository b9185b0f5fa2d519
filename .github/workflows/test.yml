name: test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        options: ["", --full image]
    container:
      image: debian:13
      # The tests make loop devices, cgroups and network namespaces, and mkosi mounts file systems.
      options: --privileged --init --volume /dev:/dev
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - run: ci/test ${{ matrix.options }}
