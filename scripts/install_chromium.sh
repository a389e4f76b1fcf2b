#!/bin/sh
# Install Debian's Chromium for the browser tests, where that needs no password. It never fails:
# without a browser those tests skip and say why, except under CI=true, where they fail.

for browser in "${BAYESDIAL_CHROMIUM:-}" chromium chromium-browser google-chrome; do
    if [ -n "$browser" ] && command -v "$browser" >/dev/null 2>&1; then exit 0; fi
done

give_up() {
    echo "Chromium is not installed: $1. Install it, or name a browser in BAYESDIAL_CHROMIUM." >&2
    exit 0
}

command -v apt-get >/dev/null 2>&1 || give_up "this system has no apt-get"
as_root=""
if [ "$(id -u)" != 0 ]; then
    sudo -n true 2>/dev/null || give_up "installing it needs root"
    as_root="sudo -n"
fi

echo "Installing Chromium for the browser tests." >&2
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    chromium fonts-dejavu-core >/dev/null || give_up "apt-get failed"
