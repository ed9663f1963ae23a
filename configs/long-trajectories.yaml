# A config for software-engineering trajectories, many of which are longer than the context of the model to be trained.
# Pass your own rollouts with --rollouts, and name your own task lists below. docs/reference/curating.md explains each step.
tasks:
  train: ../testdata/example/tasks/train.csv
  test: ../testdata/example/tasks/test

rollouts:
  - ../testdata/example/runs

stages:
  - solved
  # Leave a reply with a malformed tool call out of the loss, instead of dropping the whole trajectory.
  - healthy: {untrain_bad_calls: true}
  - holdout
  - overlap
  # Drop a trajectory that read the grader's files or a future commit.
  - peeking
  - secrets
  # Tool outputs are not shortened, because the agent acted on their full text. To shorten them anyway:
  # - rewrite: {max_tool_output: 8000}
  # Leave mistaken and repeated calls out of the loss. Calls that run failing tests or reproduce the bug are still trained on.
  - untrain: {common_errors: true, repeats: true}
  - tokenize:
      # Name the model that you will train. A trainer needs token ids and labels to leave replies out of the loss.
      tokenizer: Qwen/Qwen3.5-2B
      max_tokens: 32768
      # SERA (arXiv 2601.20789) found that truncating helps if most steps remain. It kept at least 88% of them.
      overflow: cut
      min_kept: 0.88
  - dedup
  # Without a limit per task, easy tasks would supply most of the rows.
  - select: {per_task: 3}

output:
  dir: ../out/long-trajectories
