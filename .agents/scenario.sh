# Helpers for this repository's own plan. Each test builds a small project in its scratch folder.
set -e
cd "$NVST_TMP"
mkdir .agents

# plan ENTRY: a plan with that one test.
plan() { printf '{"automatedTests": [%s]}' "$1" >plan.json; }

# agent SCRIPT: a provider called "fake" that runs this shell script.
agent() {
  printf '%s\n' "$1" >.agents/fake.sh
  echo 'agents.fake.command = ["sh", ".agents/fake.sh"]' >.agents/nvst.toml
}

# exits CODE FLAGS...: runs the plan and expects that exit code.
exits() {
  expected=$1 code=0
  shift
  "$NVST_BIN" execute test-plan --plan plan.json "$@" || code=$?
  test "$code" = "$expected"
}

# reason NAME: expects the results to give that reason for the failure.
reason() { grep -q "\"reason\": \"$1\"" .agents/flow/it_000000_test-results.json; }
