# Turns raw rollouts, failures included, into Parquet with one schema, so that the Hub's viewer can show them.
# This is an archive, not training data: nothing is filtered and nothing is checked for leakage.
# Give your own folder with --rollouts.
rollouts:
  - ../testdata/example/runs

# `push` refuses a dataset with a credential in it. Add `secrets` here to redact them first.
stages: []

output:
  dir: ../out/archive
  diagnostics: true
  card:
    title: Archive of agent rollouts
    description: Every readable rollout, solved or not. Filter on `reward` and `faults` before training on it.
