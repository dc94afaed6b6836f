name: dispatch verify
description: Say whether a pull request's tests prove its change, whoever wrote it.
inputs:
  verify:
    description: The command that must pass. By default, `verify` in the base branch's .dispatch.toml.
    default: ""
  expect:
    description: "`change` fails a pull request that no test proves, and `same` one that changes what the tests see."
    default: ""
  allow-check-edits:
    description: "`true` accepts a pull request that passes only with its own edits to existing tests."
    default: "false"
  working-directory:
    description: The folder of the project, where the repository holds several.
    default: .
outputs:
  outcome:
    description: The verdict, such as passed, unproven or verify_failed.
    value: ${{ steps.verify.outputs.outcome }}
runs:
  using: composite
  steps:
    - name: Install dispatch and its sandbox
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/install.sh"
    - name: Verify the pull request
      id: verify
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        DISPATCH: ${{ runner.temp }}/dispatch/bin/dispatch
        BASE_COMMIT: ${{ github.event.pull_request.base.sha }}
        INPUT_VERIFY: ${{ inputs.verify }}
        INPUT_EXPECT: ${{ inputs.expect }}
        INPUT_ALLOW_CHECK_EDITS: ${{ inputs.allow-check-edits }}
      run: bash "$GITHUB_ACTION_PATH/verify.sh"
