# A small corpus that shows the common reasons for keeping or dropping a rollout. testdata/example/README.md lists them.
tasks:
  train: ../testdata/example/tasks/train.csv
  eval: ../testdata/example/tasks/eval.jsonl
  test: ../testdata/example/tasks/test # a folder of Harbor tasks

rollouts:
  - ../testdata/example/runs/teacher-*
  - ../testdata/example/runs/gym.jsonl

stages:
  - solved
  - healthy
  - holdout: {against: [eval, test]}
  - overlap
  - secrets
  # Without a tokenizer, rows get token counts but no token ids. To get ids, name the model
  # that you will train: `tokenizer: Qwen/Qwen3.5-2B`, or the path of a model folder.
  - tokenize: {max_tokens: 16384}
  - select: {per_task: 1}

output:
  dir: ../out/example
