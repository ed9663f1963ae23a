package format

import (
	"slices"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/unread"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// Unread returns the fields that shape leaves out, of a record or of all in its group.
// A record that was scanned before its format was known is scanned again.
func Unread(rec *Record, shape *unread.Shape) (fields []unread.Field) {
	for _, member := range rec.Group {
		fields = append(fields, Unread(member, shape)...)
	}
	if rec.Group != nil {
		return fields
	}
	if fields = rec.unread; shape != nil && rec.shape != shape {
		fields = ScanRecord(pyjson.NewScanner(rec.JSON), rec.JSON, rec.number, shape).unread
	}
	for _, m := range rec.object {
		if slices.Contains(rec.notRead, m.Key) && !m.Value.Empty() {
			fields = append(fields, unread.Field{Member: m})
		}
	}
	return fields
}

// NotRead says that the reader has no use, in this record, for keys that it declares.
func NotRead(rec *Record, keys ...string) { rec.notRead = keys }

// SetUnread is for a format that finds a record's unread fields in a scan of its own, and so has no Traits.Fields.
func SetUnread(rec *Record, fields []unread.Field) { rec.unread = fields }

// Inspect counts the unread fields of a part of the rollout that is not in its record, such
// as a side file, and states those that are doubtful as faults. It may be called while decoding.
func Inspect(f *File, r *rollout.Rollout, shape *unread.Shape, object jsonval.Object) {
	var scan unread.Scan
	for _, m := range object {
		scan.Member("", shape, m.Key, pyjson.NewScanner(string(m.Value)), string(m.Value))
	}
	NoteDoubts(r, scan.Found)
	f.state.Unread = append(f.state.Unread, scan.Found...)
}

// InspectAt is Inspect for the value at a path that the user gave.
func InspectAt(f *File, r *rollout.Rollout, shape *unread.Shape, path string, value jsonval.Value) {
	var scan unread.Scan
	scan.Value(path+".", shape, pyjson.NewScanner(string(value)), string(value))
	NoteDoubts(r, scan.Found)
	f.state.Unread = append(f.state.Unread, scan.Found...)
}

// NoteDoubts states a fault for the first of these fields that could change what is trained.
func NoteDoubts(r *rollout.Rollout, fields []unread.Field) {
	if i := slices.IndexFunc(fields, func(f unread.Field) bool { return f.Doubt != "" }); i >= 0 {
		AddFault(r, rollout.UnreadField, "the unrecognized field %.120q may be %s", fields[i].Parent+fields[i].Key, fields[i].Doubt)
	}
}
