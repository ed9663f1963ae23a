# Converts raw rollouts, including failed ones, to Parquet with a single schema, so that the Hub's viewer can show them.
# This is an archive, not training data: nothing is filtered and nothing is checked for leakage.
# Pass your own rollouts with --rollouts.
rollouts:
  - ../testdata/example/runs

# `push` refuses a dataset that contains credentials. Add the `secrets` stage here to redact them first.
stages: []

output:
  dir: ../out/archive
  diagnostics: true
  card:
    title: Archive of agent rollouts
    description: Every readable rollout, solved or not. Filter on `reward` and `faults` before training on it.
