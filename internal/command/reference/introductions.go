package reference

// The prose that introduces each part of the generated pages.
const (
	stagesIntroduction = "%s# Stages and reasons\n\n" +
		"A stage is one step of a build. It keeps, drops or changes rollouts, and it gives a named reason for every rollout that it drops.\n" +
		"The [ledger](output.md#the-ledger) records that reason. This page lists the options and reasons of each stage, and\n" +
		"`rollsift stages NAME` prints them in a terminal. Where no default is shown, it is 0, false or empty.\n\n" +
		"A config with no `stages` section runs these stages with their default options: `%s`.\n\n" +
		"A *reply* is an assistant message. A *held-out* split is any split under `tasks` except `train`. A task's *backing dataset* is the\n" +
		"data or repository that the task is built on: see [Catalogs](catalogs.md).\n\n" +
		"A record that cannot be read is dropped with the stage `load` and the reason `unreadable`. The build warns and continues, or fails\n" +
		"if you pass `--strict`. A custom stage can also cause the reasons `stage_crashed`, `emptied` and `stale_tokens`: see\n" +
		"[Extending](extending.md#what-the-runner-does-for-a-stage).\n"

	factsIntroduction = "\n## Facts for expressions\n\n" +
		"The `where` stage and the option `select.best` take expressions in the [Expr](https://expr-lang.org/docs/language-definition) language.\n" +
		"An expression can use the facts below, which describe one rollout. Text that the rollout's file does not record is empty.\n" +
		"A missing score is NaN, so for a rollout with no `speed` score, both `rewards.speed > 0` and `rewards.speed <= 0` are false.\n"

	keysIntroduction = "# Config keys\n\n" +
		"This page lists the keys under `tasks`, `rollouts` and `output`. [Config](config.md) explains the file as a whole, and\n" +
		"[Stages](stages.md) lists the options under `stages`. Where no default is shown, it is 0, false or empty.\n"

	splitIntroduction = "\n## A split under `tasks`\n\n" +
		"Each key under `tasks` names a split, and its value says where the split's task list, or [catalog](catalogs.md), is.\n" +
		"A plain path is short for `{path: …}`. A task's *backing dataset* is the data or repository that the task is built on.\n"

	inputIntroduction = "\n## An entry of `rollouts`\n\n" +
		"Each entry is one input. A plain path is short for `{path: …}`. The keys under `fields` are paths to values inside each record,\n" +
		"such as `info.score`. The [formats](formats.md) are `%s`.\n"

	outputIntroduction = "\n## `output`\n\n" +
		"[The output folder](output.md) describes the files that these options affect.\n"
)
