// Package dataset describes an output folder and reads it back: the manifest,
// the rows of the Parquet shards, and the ledger.
package dataset

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// The files of an output folder, apart from shards and index files.
const (
	ManifestFile = "manifest.json"
	LedgerFile   = "ledger.jsonl"
	CardFile     = "README.md"
	ReportFile   = "report.html"
)

// FormatVersion is the version of the folder's layout that this package writes. It reads earlier versions too.
const FormatVersion = 2

// Tool is what a manifest of ours names as its writer.
const Tool = "rollsift"

// A Manifest records what a build read, did and wrote. It is published with the
// shards, so it holds no absolute path and no text from a held-out task.
type Manifest struct {
	FormatVersion int    `json:"format_version"`
	Tool          string `json:"tool"`
	Version       string `json:"version"`
	// Config is the config with its defaults filled in and its output paths left out.
	Config json.RawMessage `json:"config"`
	Schema Schema          `json:"schema"`

	Counts Counts       `json:"counts"`
	Funnel []StageCount `json:"funnel"`
	Runs   []RunCount   `json:"runs"`
	// Repairs and Warnings count the kept rollouts that have each kind.
	Repairs  map[string]int64 `json:"repairs,omitempty"`
	Warnings map[string]int64 `json:"warnings,omitempty"`
	// SkippedFiles counts the files that were passed over, by cause.
	SkippedFiles map[string]int64 `json:"skipped_files,omitempty"`
	// Unread has an entry for each run with fields that no reader used.
	Unread []RunUnread `json:"unread,omitempty"`

	Leakage      Leakage       `json:"leakage"`
	Checks       []Check       `json:"checks,omitempty"`
	Tokenization *Tokenization `json:"tokenization,omitempty"`

	Inputs  []Input  `json:"inputs"`
	Subsets []Subset `json:"subsets"`
	Files   []File   `json:"files"`
}

// Counts are the totals of a build.
type Counts struct {
	Rollouts int64 `json:"rollouts"`
	Kept     int64 `json:"kept"`
	Rows     int64 `json:"rows"`
	// DroppedRows counts the conversations taken out of rollouts that were kept.
	DroppedRows int64 `json:"dropped_rows"`
	// RowsWithDecimals hold a fraction in a call or tool, which the Json type of `datasets` may alter.
	RowsWithDecimals int64 `json:"rows_with_decimals"`
	// RowsWithUntrainedReplies need the labels or trained column to be trained correctly.
	RowsWithUntrainedReplies int64 `json:"rows_with_untrained_replies"`
	Tokens                   int64 `json:"tokens,omitempty"`
	TrainableTokens          int64 `json:"trainable_tokens,omitempty"`
	LongestRow               int64 `json:"longest_row,omitempty"`
}

// A StageCount is one step of the funnel.
type StageCount struct {
	Stage   string        `json:"stage"`
	In      int64         `json:"in"`
	Dropped int64         `json:"dropped"`
	Reasons []ReasonCount `json:"reasons,omitempty"`
}

// A ReasonCount says how many rollouts a stage dropped for one reason.
type ReasonCount struct {
	Reason string `json:"reason"`
	Count  int64  `json:"count"`
	// Option names the setting that would change the outcome.
	Option string `json:"option,omitempty"`
}

// A RunCount holds the numbers of rollouts in one run.
type RunCount struct {
	Run      string `json:"run"`
	Rollouts int64  `json:"rollouts"`
	Graded   int64  `json:"graded"`
	Solved   int64  `json:"solved"`
	Kept     int64  `json:"kept"`
	// Input is the name of the config's entry that the run belongs to, if it has one.
	Input string `json:"input,omitempty"`
	// Rows and Tokens are those of the kept rollouts. The first release did not record them.
	Rows   int64 `json:"rows,omitempty"`
	Tokens int64 `json:"tokens,omitempty"`
}

// RunUnread lists the fields of one run that no reader used, the largest first.
type RunUnread struct {
	Run    string        `json:"run"`
	Fields []UnreadField `json:"fields"`
}

// An UnreadField counts the values at one path, and holds none of them.
type UnreadField struct {
	// Path is gjson's, in which # is each item of a list. A last * stands for keys that may be data.
	Path    string `json:"path"`
	Records int64  `json:"records"`
	Bytes   int64  `json:"bytes"`
	// Option names the setting of the input that would read it, if its name suggests one.
	Option string `json:"option,omitempty"`
}

// Leakage says what the rows were checked against.
type Leakage struct {
	// Checked is false when no split was held out.
	Checked bool `json:"checked"`
	// Against names the splits whose backing datasets no row shares.
	Against []string     `json:"against,omitempty"`
	Splits  []SplitCount `json:"splits,omitempty"`
	// RetryTasks is the length of retry_indices.txt.
	RetryTasks int `json:"retry_tasks"`
}

// A SplitCount gives a split's size and how many of its tasks its index file lists.
type SplitCount struct {
	Split  string `json:"split"`
	Tasks  int    `json:"tasks"`
	Listed int    `json:"listed"`
}

// A Check is a stage's account of what it checked, for the card and the report.
type Check struct {
	Stage   string `json:"stage"`
	Summary string `json:"summary"`
	// Attention is the part of Summary, if any, that the user may need to act on. The terminal shows only this.
	Attention string `json:"attention,omitempty"`
}

// Tokenization says where the token columns came from.
type Tokenization struct {
	// IDs is true when the shards hold input_ids, assistant_masks and labels.
	IDs bool `json:"ids"`
	// Source is "messages" or "captured".
	Source string `json:"source"`
	// Tokenizer is a Hub name, an OpenAI encoding, or a folder's base name.
	Tokenizer       string `json:"tokenizer,omitempty"`
	TokenizerSHA256 string `json:"tokenizer_sha256,omitempty"`
	Template        string `json:"template,omitempty"`
	TemplateSHA256  string `json:"template_sha256,omitempty"`
	// TemplateFile names the folder's copy of the template. There is one if the ids were not made with the model's own.
	TemplateFile string `json:"template_file,omitempty"`
	// Mask says how the mask was found, such as "generation markers" or "derived".
	Mask string `json:"mask,omitempty"`
}

// An Input is something that the build read.
type Input struct {
	// Role is the config key that names the input, such as "rollouts", "tasks.test" or "holdout.aliases".
	Role  string `json:"role"`
	Name  string `json:"name"`
	Files int    `json:"files,omitempty"`
	Bytes int64  `json:"bytes,omitempty"`
	Hash  string `json:"hash,omitempty"`
	// Commit is the pinned revision of an input from the Hub.
	Commit string `json:"commit,omitempty"`
	// HashVersion is 2 for a catalog. The first release wrote none: see tasks.Catalog.HashV1.
	HashVersion int `json:"hash_version,omitempty"`
}

// A Subset is what `datasets` calls a config: a name and the shards of each split.
type Subset struct {
	Name    string  `json:"name"`
	Default bool    `json:"default,omitempty"`
	Splits  []Split `json:"splits"`
}

// A Split is the train or validation part of a subset.
type Split struct {
	Name  string   `json:"name"`
	Files []string `json:"files"`
	Rows  int64    `json:"rows"`
	// Bytes is the size of the rows before compression.
	Bytes int64 `json:"bytes"`
}

// A File is one that rollsift wrote. The manifest does not list itself.
type File struct {
	// Path is relative to the folder, with forward slashes.
	Path   string `json:"path"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
	// Rows is set for a shard.
	Rows int64 `json:"rows,omitempty"`
	// Local files can quote held-out tasks, and are never pushed.
	Local bool `json:"local,omitempty"`
	// Editable is true for the card, to which users may add: its hash is of the text as generated.
	Editable bool `json:"editable,omitempty"`
}

// Shards returns the Parquet files in the order of their rows.
func (m *Manifest) Shards() []File {
	var shards []File
	for _, f := range m.Files {
		if f.Rows > 0 {
			shards = append(shards, f)
		}
	}
	return shards
}

// SubsetNames returns the names that `datasets` takes as configs.
func (m *Manifest) SubsetNames() []string {
	names := make([]string, len(m.Subsets))
	for i, subset := range m.Subsets {
		names[i] = subset.Name
	}
	return names
}

// ErrNotOurs means that a manifest.json was written by some other tool.
var ErrNotOurs = errors.New("not a rollsift manifest")

// ReadManifest reads the manifest of an output folder. The error wraps
// fs.ErrNotExist if there is none, and ErrNotOurs if it is another tool's.
func ReadManifest(dir string) (*Manifest, error) {
	path := filepath.Join(dir, ManifestFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s is not an output folder of rollsift: %w", dir, err)
	}
	m, err := ParseManifest(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// ParseManifest decodes a manifest, refusing one that lists a path outside its folder.
func ParseManifest(data []byte) (*Manifest, error) {
	var header struct {
		FormatVersion int `json:"format_version"`
		Tool, Version string
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotOurs, err)
	}
	if header.Tool != Tool || header.FormatVersion < 1 {
		return nil, ErrNotOurs
	}
	if header.FormatVersion > FormatVersion {
		return nil, fmt.Errorf("rollsift %s wrote this folder in format %d, and this release reads formats up to %d; upgrade rollsift",
			header.Version, header.FormatVersion, FormatVersion)
	}
	var m Manifest
	if err := json.Unmarshal(data, &m); err != nil {
		return nil, fmt.Errorf("the manifest is damaged: %w", err)
	}
	for _, f := range m.Files {
		if !filepath.IsLocal(filepath.FromSlash(f.Path)) {
			return nil, fmt.Errorf("the manifest lists %q, which is outside its folder", f.Path)
		}
	}
	return &m, nil
}

// Encode returns the text of manifest.json.
func (m *Manifest) Encode() ([]byte, error) {
	data, err := json.MarshalIndent(m, "", "  ")
	return append(data, '\n'), err
}
