# A small corpus that shows each common fate of a rollout. testdata/example/README.md lists them.
tasks:
  train: ../testdata/example/tasks/train.csv
  eval: ../testdata/example/tasks/eval.jsonl
  test: ../testdata/example/tasks/test # a Harbor folder

rollouts:
  - ../testdata/example/runs/teacher-*
  - ../testdata/example/runs/gym.jsonl

stages:
  - solved
  - healthy
  - holdout: {against: [eval, test]}
  - overlap
  - secrets
  # With no tokenizer named, rows get token counts but no ids. To train on ids, name
  # the student's: `tokenizer: Qwen/Qwen3.5-2B`, or the path of a model folder.
  - tokenize: {max_tokens: 16384}
  - select: {per_task: 1}

output:
  dir: ../out/example
