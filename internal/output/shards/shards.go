// Package shards writes the Parquet files of a dataset, a row group at a time.
package shards

import (
	"bytes"
	"encoding/binary"
	"io"
	"reflect"

	"github.com/parquet-go/parquet-go"

	"github.com/rollsift/rollsift/internal/base/version"
	"github.com/rollsift/rollsift/internal/output/shards/columns"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

// pageBytes is large enough for zstd to find the system prompt that rows share,
// and small enough for the Hub's viewer to read a few rows cheaply.
const pageBytes = 1 << 20

// FileOptions returns the settings for one writer of a Parquet file, whatever its columns.
func FileOptions() []parquet.WriterOption { return fileOptions(new(codec)) }

func fileOptions(compressor *codec) []parquet.WriterOption {
	return []parquet.WriterOption{
		parquet.Compression(compressor),
		parquet.PageBufferSize(pageBytes),
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain),
		parquet.DataPageStatistics(false),
		parquet.CreatedBy(dataset.Tool, version.Number, dataset.Tool),
	}
}

func writerOptions(schema dataset.Schema, compressor *codec) []parquet.WriterOption {
	options := fileOptions(compressor)
	// Bounds on long text would put whole messages in the footer, and make it unreadable.
	for _, column := range []string{"messages", "tools"} {
		options = append(options, parquet.SkipPageBounds(column, "list", "element"))
	}
	for _, tag := range columns.Tags[dataset.Row](schema.Columns(), schema.JSONAsString) {
		options = append(options, tag.(parquet.WriterOption))
	}
	return options
}

// A GroupEncoder compresses rows into one row group at a time. Encoders work
// in parallel, and a Writer joins their groups without decoding them.
type GroupEncoder struct {
	writer   *parquet.GenericWriter[dataset.Row]
	group    *bytes.Buffer
	row      [1]dataset.Row
	lastSize int

	// pages is nil unless there are token columns.
	pages       *pageCompressor
	ids, labels tokenColumn[int32]
	masks       tokenColumn[int8]
}

// NewGroupEncoder returns an encoder for the given columns.
func NewGroupEncoder(schema dataset.Schema) *GroupEncoder {
	e, compressor := &GroupEncoder{group: new(bytes.Buffer)}, new(codec)
	e.writer = parquet.NewGenericWriter[dataset.Row](e.group, writerOptions(schema, compressor)...)
	if schema.IDs {
		e.pages = &pageCompressor{codec: compressor}
		e.ids.pageCompressor, e.masks.pageCompressor, e.labels.pageCompressor = e.pages, e.pages, e.pages
	}
	return e
}

// Add copies a row into the current group.
func (e *GroupEncoder) Add(row dataset.Row) error {
	if e.pages != nil {
		e.ids.add(row.InputIDs)
		e.masks.add(row.AssistantMasks)
		e.labels.add(row.Labels)
		row.InputIDs, row.AssistantMasks, row.Labels = nil, nil, nil
	}
	e.row[0] = row
	_, err := e.writer.Write(e.row[:])
	return err
}

// Finish returns the encoded group and starts another. spare, if not nil, is an earlier group whose memory it may use.
func (e *GroupEncoder) Finish(spare []byte) ([]byte, error) {
	*e.group = *bytes.NewBuffer(append(spare[:0], e.group.Bytes()...))
	if cap(spare) < e.lastSize {
		e.group.Grow(e.lastSize + e.lastSize/8) // Groups are alike, and growing would copy the whole.
	}
	err := e.writer.Close()
	group := e.group.Bytes()
	if err == nil && e.pages != nil {
		group, err = e.addTokenColumns(group)
	}
	e.group, e.lastSize = new(bytes.Buffer), len(group)
	e.writer.Reset(e.group)
	return group, err
}

// addTokenColumns extends a file in which those columns are empty lists, and ends it with a new footer.
func (e *GroupEncoder) addTokenColumns(file []byte) ([]byte, error) {
	written, err := parquet.OpenFile(bytes.NewReader(file), int64(len(file)), parquet.SkipPageIndex(true))
	if err != nil || written.NumRows() == 0 {
		return file, err
	}
	footer := written.Metadata()
	chunks := footer.RowGroups[0].Columns
	chunks = chunks[len(chunks)-len(tokenColumnNames):]
	file = e.ids.finish(file, &chunks[0])
	file = e.masks.finish(file, &chunks[1])
	file = e.labels.finish(file, &chunks[2])
	start := len(file)
	file = e.pages.appendThrift(file, footer)
	return append(binary.LittleEndian.AppendUint32(file, uint32(len(file)-start)), "PAR1"...), e.pages.err
}

// A Writer writes one Parquet file from encoded row groups.
type Writer struct {
	writer *parquet.GenericWriter[dataset.Row]
}

// NewWriter starts a shard with the given columns.
func NewWriter(w io.Writer, schema dataset.Schema) *Writer {
	options := writerOptions(schema, new(codec))
	// The library copies a column as it is only if it would have chosen the same encoding.
	for field, column := range tokenColumnNames {
		if schema.IDs {
			options = append(options, parquet.StructTag(reflect.StructTag(`parquet:"`+column+`,list" parquet-element:",dict"`), field))
		}
	}
	return &Writer{parquet.NewGenericWriter[dataset.Row](w, options...)}
}

// Append adds a group that GroupEncoder.Finish returned.
func (s *Writer) Append(group []byte) error {
	file, err := parquet.OpenFile(bytes.NewReader(group), int64(len(group)), parquet.SkipPageIndex(true))
	if err != nil {
		return err
	}
	for _, rowGroup := range file.RowGroups() {
		if _, err := s.writer.WriteRowGroup(rowGroup); err != nil {
			return err
		}
	}
	return nil
}

// Close writes the page index and the footer.
func (s *Writer) Close() error { return s.writer.Close() }
