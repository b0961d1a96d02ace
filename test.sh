#!/usr/bin/env bash
# Sets everything up and runs the tests. Arguments go to pytest.
source "$(dirname "$0")/.ci/setup" dev

# The browser tests need both browsers. Where one cannot be installed unasked, its tests are skipped.
missing=()
command -v "${CHROMIUM:-chromium}" > /dev/null || missing+=(chromium)
command -v "${FIREFOX:-firefox-esr}" > /dev/null || missing+=(firefox-esr)
if [ "${#missing[@]}" != 0 ] && [ "$(id -u)" = 0 ] && command -v apt-get > /dev/null; then
    apt-get update -qq
    for browser in "${missing[@]}"; do
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$browser" > /dev/null ||
            echo "Could not install $browser." >&2
    done
fi

pytest --numprocesses 2 --dist loadfile "$@"
