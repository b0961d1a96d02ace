#!/usr/bin/env bash
# Sets everything up and runs the tests. Arguments go to pytest.

# The browser tests need both browsers. Where one cannot be installed unasked, its tests are skipped.
install_browsers() {
    local missing=()
    command -v "${CHROMIUM:-chromium-headless-shell}" > /dev/null || missing+=(chromium-headless-shell)
    command -v "${FIREFOX:-firefox-esr}" > /dev/null || missing+=(firefox-esr)
    if [ "${#missing[@]}" != 0 ] && [ "$(id -u)" = 0 ] && command -v apt-get > /dev/null; then
        apt-get update -qq
        for browser in "${missing[@]}"; do
            DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$browser" > /dev/null ||
                echo "Could not install $browser." >&2
        done
    fi
}

install_browsers &
source "$(dirname "$0")/.ci/setup" dev

# Once, in three parts, or each worker would compile it all. A fault here is for the tests to report.
for part in environments searches libraries; do
    python tests/support/compile_all.py "$part" &
done
wait

# Three, since a browser's test mostly waits. Those are the longest, and in this order come first.
pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder "$@"
