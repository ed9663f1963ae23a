# For long software-engineering trajectories, many of which pass the student's context length.
# Give your own folder with --rollouts, and your own task lists below. docs/reference/curating.md explains each step.
tasks:
  train: ../testdata/example/tasks/train.csv
  test: ../testdata/example/tasks/test

rollouts:
  - ../testdata/example/runs

stages:
  - solved
  # A malformed call stays as context, and does not cost the whole trajectory.
  - healthy: {untrain_bad_calls: true}
  - holdout
  - overlap
  # Drops a trajectory that read the grader's files or a future commit.
  - peeking
  - secrets
  # Tool outputs stay whole, since the teacher acted on the full text. To shorten them anyway:
  # - rewrite: {max_tool_output: 8000}
  # Mistaken and repeated calls take no loss. Failing tests and reproductions of the bug still do.
  - untrain: {common_errors: true, repeats: true}
  - tokenize:
      # Name your student. Only its token columns can tell a trainer which replies take no loss.
      tokenizer: Qwen/Qwen3.5-2B
      max_tokens: 32768
      # SERA (arXiv 2601.20789) found that cutting helps when most steps are kept, and kept at least 88%.
      overflow: cut
      min_kept: 0.88
  - dedup
  # Without a cap, easy tasks supply most of the rows.
  - select: {per_task: 3}

output:
  dir: ../out/long-trajectories
