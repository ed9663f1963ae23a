# Trains on failed rollouts as well as solved ones. Nemotron-Terminal (arXiv 2602.21193) got better results that way,
# with three times as many rows, while SERA (arXiv 2601.20789) found no difference. Compare both on your own tasks.
# Pass your own rollouts with --rollouts, and name your own task lists below.
tasks:
  train: ../testdata/example/tasks/train.csv
  test: ../testdata/example/tasks/test

rollouts:
  - ../testdata/example/runs

# There is no `solved` stage, so failed rollouts are kept. The reward column has each row's score.
stages:
  # A rollout that ran out of turns is kept. One whose sandbox or grader broke is still dropped.
  - healthy: {allow: [cut_short], untrain_bad_calls: true}
  - holdout
  - overlap
  - secrets
  # Failed rollouts have more mistakes and loops. Those replies stay as context but are left out of the loss.
  - untrain: {common_errors: true, repeats: true}
  # Name the model that you will train. A trainer needs token ids and labels to leave replies out of the loss.
  - tokenize: {tokenizer: Qwen/Qwen3.5-2B, max_tokens: 32768}
  - dedup
  # Keep up to four rollouts of each task, preferring those with the highest reward.
  - select: {per_task: 4, best: reward}

output:
  dir: ../out/keep-failures
