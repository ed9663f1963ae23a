# Every stage, the token columns, subsets and a validation split.
tasks:
  train: ../testdata/example/tasks/train.csv
  eval: {path: ../testdata/example/tasks/eval.jsonl, fields: {name: task_name}}
  test: ../testdata/example/tasks/test

rollouts:
  - ../testdata/example/runs/teacher-*
  - {path: ../testdata/example/runs/gym.jsonl, format: nemo-gym}

stages:
  - solved: {min: 1}
  - peeking
  - healthy
  - holdout: {against: [eval, test], unknown: drop}
  - overlap
  - secrets: {emails: true}
  - tokenize: {tokenizer: ../model, max_tokens: 16384}
  - where: n_turns <= 30
  - dedup
  - select: {per_task: 1, max_rows: 100}

output:
  dir: ../out/tokens
  json_as: string
  subsets: [2]
  validation: 1
  card: {license: apache-2.0}
