#!/usr/bin/env bash
# Judges the checked-out pull request with its base's settings, and writes the evidence to the job summary.
set -euo pipefail

if [ "$GITHUB_EVENT_NAME" != pull_request ]; then
    echo "::error::This action runs a stranger's code, so it runs only on pull_request, not on $GITHUB_EVENT_NAME."
    exit 2
fi
if ! git merge-base "$BASE_COMMIT" HEAD > /dev/null 2>&1; then
    echo "::error::The base commit is missing from the checkout. Give actions/checkout 'fetch-depth: 0'."
    exit 2
fi

# GitHub's merge commit may stand on a later commit of the base than the event names.
base=$BASE_COMMIT
if [[ $GITHUB_REF == refs/pull/*/merge && $(git rev-parse HEAD) == "$GITHUB_SHA" ]]; then
    base=$(git rev-parse HEAD^1)
fi

options=(--base "$base" --base-settings)
if [ -n "$INPUT_VERIFY" ]; then options+=(--verify "$INPUT_VERIFY"); fi
if [ -n "$INPUT_EXPECT" ]; then options+=(--expect "$INPUT_EXPECT"); fi
if [ "$INPUT_ALLOW_CHECK_EDITS" = true ]; then options+=(--allow-check-edits); fi

# Test names and logs are the pull request's text, which the runner must not read as commands.
marker=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$marker"
trap 'echo "::$marker::"' EXIT

id=$("$DISPATCH" verify "${options[@]}" --background --quiet)
status=0
verdict=$("$DISPATCH" wait "$id") || status=$?
echo "$verdict"
outcome=${verdict%% *}
echo "outcome=$outcome" >> "$GITHUB_OUTPUT"
{
    printf '## dispatch verify\n\n'
    "$DISPATCH" evidence "$id"
} >> "$GITHUB_STEP_SUMMARY"
if [ "$outcome" = no_change ]; then status=0; fi
exit "$status"
