# A program as a stage, which needs --allow-commands, and records that are a question and an answer. No token ids.
tasks:
  bench: {path: ../inputs/bench.jsonl, backing_dataset: none, fields: {solution: worked}}

rollouts:
  - path: ../inputs/sums.jsonl
    backing_dataset: school/sums
    fields: {prompt: ask, completion: tell, split: part}
    assume_solved: true

stages:
  - solved
  - healthy
  - command: {run: [sh, judge.sh], dir: ../inputs}
  - holdout
  - overlap

output:
  dir: ../out/judged
