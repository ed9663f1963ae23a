# The published SmolDataEnvs recipe. It keeps one solved rollout per task, and drops every task that uses the same
# Kaggle dataset as an eval task. The datasets of the test split are not held out, so score the trained model only on
# the tasks in test_indices.txt, not on the whole test split.
# docs/reference/smoldataenvs.md walks through it.
tasks:
  train: hf://datasets/FineEnvs/SmolDataEnvs-harbor-train
  eval: hf://datasets/FineEnvs/SmolDataEnvs-harbor-eval
  test: hf://datasets/FineEnvs/SmolDataEnvs-harbor-test

# The folders that `openenv harbor rollout --out` wrote. Pass your own with --rollouts.
rollouts:
  - ../runs/teacher-*

stages:
  - solved
  - healthy
  - holdout: {against: [eval]}
  - tokenize: {tokenizer: Qwen/Qwen3.5-2B, max_tokens: 16384}
  - select: {per_task: 1}

output:
  dir: ../out/smoldataenvs
  subsets: [500, 1000]
