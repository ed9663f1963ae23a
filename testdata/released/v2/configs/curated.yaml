# The stages and keys that format 2 added, with token ids from a template that is not the model's own.
tasks:
  train: ../testdata/example/tasks/train.csv
  eval: ../testdata/example/tasks/eval.jsonl
  test: ../testdata/example/tasks/test
  bench: {path: ../inputs/bench.jsonl, backing_dataset: none, fields: {solution: worked}}

rollouts:
  - {path: ../testdata/example/runs/teacher-*, name: teacher}
  - path: ../inputs/desk.jsonl
    name: desk
    backing_dataset: helpdesk/tickets
    fields: {messages: talk.turns}
    system_file: ../inputs/system.txt
    tools_file: ../inputs/tools.json
    scores: ../inputs/scores.csv

stages:
  - solved
  - healthy
  - rewrite:
      rename_tools: {shell: bash}
      drop_unused_tools: true
      max_tool_output: 200
      replace: [{pattern: Northgate, with: Acme}]
  - untrain: {results: [command not found], repeats: true}
  - holdout
  - overlap: {solution: true, similar: false}
  - secrets
  - tokenize: {tokenizer: ../../v1/model, template: ../inputs/student.jinja, max_tokens: 16384, overflow: cut, min_kept: 0.5}
  - select: {per_task: 1, max_pass_rate: 1, max_tokens: 100000, mix: {teacher: 2, desk: 1}}

output:
  dir: ../out/curated
  subsets: [2]
  validation: 1
