# The published SmolDataEnvs recipe: one solved rollout per task, with no task whose Kaggle dataset backs an eval task.
# It holds out the datasets of eval only, so score the student on test_indices.txt, not on the whole test split.
# docs/reference/smoldataenvs.md walks through it.
tasks:
  train: hf://datasets/FineEnvs/SmolDataEnvs-harbor-train
  eval: hf://datasets/FineEnvs/SmolDataEnvs-harbor-eval
  test: hf://datasets/FineEnvs/SmolDataEnvs-harbor-test

# The folders that `openenv harbor rollout --out` wrote. Give your own with --rollouts.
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
