#!/usr/bin/env bash
# Sets everything up and runs the tests. Arguments go to pytest.
source "$(dirname "$0")/.ci/setup" dev

# The browser tests need Chromium. Where it cannot be installed unasked, they are skipped.
if [ -z "${CHROMIUM:-}" ] && ! command -v chromium > /dev/null; then
    if [ "$(id -u)" = 0 ] && command -v apt-get > /dev/null; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium > /dev/null
    fi
fi

pytest --numprocesses 2 --dist loadfile "$@"
