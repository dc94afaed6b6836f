#!/usr/bin/env bash
# Installs the dispatch that this action came with, and bubblewrap, on an Ubuntu runner.
set -euo pipefail

sudo apt-get update -qq
sudo apt-get install -y -qq --no-install-recommends bubblewrap > /dev/null
sudo sysctl -q -e -w kernel.apparmor_restrict_unprivileged_userns=0

# Away from the checkout, where a file of the pull request's could stand in for a module.
cd "$GITHUB_ACTION_PATH/../../.."
python3 -I -m venv "$RUNNER_TEMP/dispatch"
"$RUNNER_TEMP/dispatch/bin/pip" install -q ".[github]"
