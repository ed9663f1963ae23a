// Package load has what it takes to name a pipeline's inputs and to add a rollout format.
//
// rollsift finds the files, decompresses them, validates the JSON and cuts it into
// records. A Format states facts about each record; it never decides what is kept.
package load

import (
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/formats"
)

// A Format reads one kind of rollout. Give it to pipeline.Registry.AddFormat.
//
//	Name, Summary string
//	Detect func(*File, *Record) bool
//	Parse  func(*File, *Record) (*rollout.Rollout, error)
//	Group  func(*File, []*Record) [][]*Record
//
// Detect reports whether a file that holds the record is of this format.
//
// Parse makes a rollout of a record, and an error makes that record unreadable. The
// record's memory is reused once the rollout has passed through the stages, so a
// rollout must not keep a part of Record.JSON or of what Record.Get returns.
//
// Group is optional, and gathers a file's records into rollouts. Parse then gets
// the first record of each group, with Record.Group set.
type Format = format.Format

// A Record is a line of JSONL, an item of a JSON list, a whole JSON document or a
// row of a Parquet table. Paths are gjson's.
//
//	JSON  string    // valid, though it may hold Python's NaN and Infinity
//	Group []*Record // all the records of the rollout, if the format groups them
//
//	Has(keys ...string) bool    // whether it is an object with all these keys
//	Get(path string) string     // JSON text, or ""
//	Text(path string) string    // a copy of a string or a number, or ""
//	Score(path string) *float64 // a finite number or a boolean, or nil
type Record = format.Record

// A File is the file that is being read.
//
//	Input       Input
//	Path        string // absolute, and so not to be put in a rollout
//	Run, Source string // as in the ledger
//	Damaged     bool   // for a format that groups: some line is not JSON
type File = format.File

// An Input is one entry of a config's rollouts, with a field for each of its keys.
type Input = format.Input

// Fields are the gjson paths of a record's parts, with a field for each key of an input's fields option.
type Fields = format.Fields

// Formats returns the built-in formats, in the order that they are tried.
func Formats() []Format { return formats.All() }
