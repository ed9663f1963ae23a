package filters

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/base/texts"
	"github.com/rollsift/rollsift/internal/guard/rewrite"
	"github.com/rollsift/rollsift/internal/guard/secrets"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const toolNameClash = "tool_name_clash"

// The texts are private because the manifest is published, and no check reads it.
type rewriteOptions struct {
	System          *string           `yaml:"system" private:"true" doc:"The new system prompt for every conversation, except those of subagents. An empty string removes the prompt."`
	SystemFile      string            `yaml:"system_file" path:"true" doc:"A file to read the new system prompt from."`
	RenameTools     map[string]string `yaml:"rename_tools" doc:"A mapping from old tool names to new ones. It applies to tool definitions, calls and results."`
	DropUnusedTools bool              `yaml:"drop_unused_tools" doc:"Remove the definitions of tools that the conversation never calls."`
	MaxToolOutput   int               `yaml:"max_tool_output" min:"0" doc:"The maximum length of a tool result, in characters. The middle of a longer result is replaced by a marker. 0 means no limit."`
	Replace         []replacement     `yaml:"replace" private:"true" doc:"Text replacements, which are applied in order to messages, reasoning, tool arguments and tool descriptions."`
}

type replacement struct {
	Pattern string  `yaml:"pattern" doc:"The regular expression to search for."`
	With    *string `yaml:"with" doc:"The new text. ${1} stands for the first group, and $$ for a dollar sign."`
}

func (o rewriteOptions) Validate() error {
	var faults []error
	refuse := func(refused bool, option, format string, args ...any) {
		if refused {
			faults = append(faults, pipeline.OptionErrorf(option, format, args...))
		}
	}
	refuse(o.System != nil && o.SystemFile != "", "system_file", "system is set too; keep one")
	refuse(o.MaxToolOutput > 0 && o.MaxToolOutput < rewrite.ShortestLimit, "max_tool_output", "it counts characters, and must be at least %d", rewrite.ShortestLimit)
	for _, old := range slices.Sorted(maps.Keys(o.RenameTools)) {
		refuse(old == "" || o.RenameTools[old] == "", "rename_tools", "%q needs both an old and a new name", old)
	}
	for _, r := range o.Replace {
		_, err := r.compile()
		faults = append(faults, err)
	}
	if o.System == nil && o.SystemFile == "" && len(o.RenameTools)+len(o.Replace)+o.MaxToolOutput == 0 && !o.DropUnusedTools {
		return errors.New(`no option is set, so it would change nothing; set one, such as system: "" to remove the system prompt`)
	}
	return errors.Join(faults...)
}

var groupReference = regexp.MustCompile(`\$(?:\$|\{(\w+)\}|(\w+))`)

func (r replacement) compile() (*regexp.Regexp, error) {
	if r.Pattern == "" || r.With == nil {
		return nil, pipeline.OptionErrorf("replace", `each item needs a pattern and a with; write with: "" to remove what matches`)
	}
	patterns, err := compilePatterns("replace", r.Pattern)
	if err != nil {
		return nil, err
	}
	// The regexp package would put nothing in the place of $HOME.
	for _, match := range groupReference.FindAllStringSubmatch(*r.With, -1) {
		name := match[1] + match[2]
		if n, err := strconv.Atoi(name); name != "" && patterns[0].SubexpIndex(name) < 0 && (err != nil || n > patterns[0].NumSubexp()) {
			return nil, pipeline.OptionErrorf("replace", "%s does not name a group in the pattern %q; write ${1} for a group, or $$ for a dollar sign", match[0], r.Pattern)
		}
	}
	return patterns[0], nil
}

// Rewrite declares the stage that changes system prompts, tools and text.
func Rewrite() pipeline.StageSpec {
	info := pipeline.StageInfo{
		Name:    "rewrite",
		Summary: "Replaces the system prompt, renames or removes tools, shortens tool outputs and replaces text that matches a pattern.",
		Reasons: []pipeline.Reason{
			{Name: toolNameClash, Meaning: "Two tools of one conversation would get the same name.", Option: "rewrite.rename_tools"},
			{Name: rollout.NoReply, Meaning: "A replacement removed the whole text of a reply that is trained on.", Option: "rewrite.replace"},
		},
		ChangesMessages: true,
	}
	return pipeline.Declare(info, rewriteOptions{}, newRewriter)
}

type rewriter struct {
	rewriteOptions
	patterns []*regexp.Regexp
	scanner  *secrets.Scanner
}

func newRewriter(ctx context.Context, env *pipeline.Env, o rewriteOptions) (_ pipeline.Stage, err error) {
	w := &rewriter{rewriteOptions: o}
	if o.SystemFile != "" {
		if w.System, err = readPrompt(ctx, env, o.SystemFile); err != nil {
			return nil, &pipeline.OptionError{Option: "system_file", Cause: err}
		}
	}
	for _, r := range o.Replace {
		pattern, err := r.compile()
		if err != nil {
			return nil, err
		}
		w.patterns = append(w.patterns, pattern)
	}
	w.scanner, err = secrets.New(secrets.Options{})
	return w, err
}

func readPrompt(ctx context.Context, env *pipeline.Env, path string) (*string, error) {
	local, err := env.File(ctx, "rewrite.system_file", path)
	if err != nil {
		return nil, err
	}
	data, err := textfile.ReadFile(local, textfile.MaxRecord)
	prompt := strings.TrimRight(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n")
	switch {
	case err != nil:
		return nil, err
	case !utf8.ValidString(prompt):
		return nil, errors.New("the file is not UTF-8 text; save it as that")
	case isBlank(prompt):
		return nil, errors.New(`the file is empty; to remove the prompt, write system: ""`)
	}
	return &prompt, nil
}

func (w *rewriter) Apply(_ context.Context, r *rollout.Rollout) error {
	conversations, err := r.Conversations()
	if err != nil {
		return err
	}
	changes := changeCounts{}
	for _, c := range conversations {
		c.Unshare()
		if drop := w.replaceText(c, changes); drop != nil {
			return drop
		}
		w.setSystem(c, changes)
		w.dropUnusedTools(c, changes)
		if drop := w.renameTools(c, changes); drop != nil {
			return drop
		}
		w.shortenResults(c, changes)
	}
	changes.record(r)
	return nil
}

// schemaKeys hold the structure of a tool's definition, which calls depend on.
var schemaKeys = []string{"name", "type", "required", "format", "$ref"}

func (w *rewriter) replaceText(c *rollout.Conversation, changes changeCounts) *pipeline.Drop {
	if len(w.patterns) == 0 {
		return nil
	}
	replace := func(_, text string) string {
		for i, pattern := range w.patterns {
			if replaced := pattern.ReplaceAllString(text, *w.Replace[i].With); replaced != text {
				changes["text_replaced"] += len(pattern.FindAllStringIndex(text, -1))
				text = replaced
			}
		}
		return text
	}
	for i, definition := range c.Tools {
		c.Tools[i] = rewrite.Strings(definition, func(key, text string) string {
			if slices.Contains(schemaKeys, key) {
				return text
			}
			return replace(key, text)
		})
	}
	for i := range c.Messages {
		m := &c.Messages[i]
		said := !isBlank(m.Content)
		for text := range texts.Of(m) {
			if text.JSON {
				*text.Value = rewrite.Strings(*text.Value, replace)
			} else if !text.IsLabel() && text.Part != texts.ToolName {
				*text.Value = replace("", *text.Value)
			}
		}
		if m.Trained && said && isBlank(m.Content) && len(m.ToolCalls) == 0 {
			return pipeline.Dropf(rollout.NoReply, "nothing is left of message %d of conversation %d", i, c.Index)
		}
	}
	return nil
}

// setSystem leaves a subagent its own prompt, which describes another job.
func (w *rewriter) setSystem(c *rollout.Conversation, changes changeCounts) {
	if w.System == nil || c.Subagent {
		return
	}
	n := 0
	for n < len(c.Messages) && (c.Messages[n].Role == rollout.System || c.Messages[n].Role == rollout.Developer) {
		n++
	}
	switch prompt := *w.System; {
	case prompt == "" && n > 0:
		c.Messages = c.Messages[n:]
		changes["system_removed"]++
	case prompt != "" && (n != 1 || c.Messages[0].Role != rollout.System || c.Messages[0].Content != prompt):
		c.Messages = slices.Replace(c.Messages, 0, n, rollout.Message{Role: rollout.System, Content: prompt})
		changes["system_replaced"]++
	}
}

// usedNames returns the places where a conversation's calls and results name a tool.
func usedNames(c *rollout.Conversation) (names []*string) {
	for i := range c.Messages {
		m := &c.Messages[i]
		if m.Role == rollout.Tool && m.Name != "" {
			names = append(names, &m.Name)
		}
		for j := range m.ToolCalls {
			names = append(names, &m.ToolCalls[j].Name)
		}
	}
	return names
}

func (w *rewriter) dropUnusedTools(c *rollout.Conversation, changes changeCounts) {
	if !w.DropUnusedTools {
		return
	}
	used, before := usedNames(c), len(c.Tools)
	c.Tools = slices.DeleteFunc(c.Tools, func(definition string) bool {
		name := rewrite.ToolName(definition)
		return name != "" && !slices.ContainsFunc(used, func(called *string) bool { return *called == name })
	})
	changes["unused_tools_dropped"] += before - len(c.Tools)
}

func (w *rewriter) renameTools(c *rollout.Conversation, changes changeCounts) (clash *pipeline.Drop) {
	if len(w.RenameTools) == 0 {
		return nil
	}
	oldNames := map[string]string{}
	rename := func(old string) string {
		name := cmp.Or(w.RenameTools[old], old)
		if other, seen := oldNames[name]; seen && other != old {
			clash = pipeline.Dropf(toolNameClash, "%.60q and %.60q would both be named %.60q", other, old, name)
		}
		if oldNames[name] = old; name != old {
			changes["tools_renamed"]++
		}
		return name
	}
	for i, definition := range c.Tools {
		old := rewrite.ToolName(definition)
		if name := rename(old); name != old {
			c.Tools[i] = rewrite.WithToolName(definition, name)
		}
	}
	for _, name := range usedNames(c) {
		*name = rename(*name)
	}
	return clash
}

func (w *rewriter) shortenResults(c *rollout.Conversation, changes changeCounts) {
	for i, m := range c.Messages {
		if m.Role != rollout.Tool || w.MaxToolOutput == 0 {
			continue
		}
		if short := rewrite.Shorten(m.Content, w.MaxToolOutput, w.scanner); short != m.Content {
			c.Messages[i].Content = short
			changes["tool_output_shortened"]++
		}
	}
}
