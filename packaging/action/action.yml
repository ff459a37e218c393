name: nvst
description: Runs nvst, and posts its Markdown report as the job's summary.
inputs:
  args:
    description: What follows `nvst`, split at white space. Any command that takes --report will do.
    default: execute specs --saved-only
  working-directory:
    description: The project's folder.
    default: .
runs:
  using: composite
  steps:
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      # The input goes through a variable, so that no shell reads it as code.
      env:
        NVST_ARGS: ${{ inputs.args }}
      run: '"$GITHUB_ACTION_PATH/run.sh"'
