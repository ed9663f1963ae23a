package dataset

import (
	"bytes"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/rollsift/rollsift/internal/version"
)

// pageBytes is large enough for zstd to find the system prompt that rows share,
// and small enough for the Hub's viewer to read a few rows cheaply.
const pageBytes = 1 << 20

var codec = &zstd.Codec{Level: zstd.SpeedFastest}

func writerOptions(schema Schema) []parquet.WriterOption {
	options := []parquet.WriterOption{
		parquet.Compression(codec),
		parquet.PageBufferSize(pageBytes),
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain),
		parquet.DataPageStatistics(false),
		parquet.CreatedBy(Tool, version.Number, Tool),
	}
	// Bounds on long text would put whole messages in the footer, and make it unreadable.
	for _, column := range []string{"messages", "tools"} {
		options = append(options, parquet.SkipPageBounds(column, "list", "element"))
	}
	for _, tag := range rowTags(schema, nil) {
		options = append(options, tag.(parquet.WriterOption))
	}
	return options
}

// A GroupEncoder compresses rows into one row group at a time. Encoders work
// in parallel, and a ShardWriter joins their groups without decoding them.
type GroupEncoder struct {
	writer *parquet.GenericWriter[Row]
	group  *bytes.Buffer
}

// NewGroupEncoder returns an encoder for the given columns.
func NewGroupEncoder(schema Schema) *GroupEncoder {
	group := new(bytes.Buffer)
	return &GroupEncoder{writer: parquet.NewGenericWriter[Row](group, writerOptions(schema)...), group: group}
}

// Add copies a row into the current group.
func (e *GroupEncoder) Add(row Row) error {
	_, err := e.writer.Write([]Row{row})
	return err
}

// Finish returns the encoded group and starts another.
func (e *GroupEncoder) Finish() ([]byte, error) {
	err := e.writer.Close()
	group := e.group.Bytes()
	e.group = new(bytes.Buffer)
	e.writer.Reset(e.group)
	return group, err
}

// A ShardWriter writes one Parquet file from encoded row groups.
type ShardWriter struct{ writer *parquet.GenericWriter[Row] }

// NewShardWriter starts a shard with the given columns.
func NewShardWriter(w io.Writer, schema Schema) *ShardWriter {
	return &ShardWriter{parquet.NewGenericWriter[Row](w, writerOptions(schema)...)}
}

// Append adds a group that GroupEncoder.Finish returned.
func (s *ShardWriter) Append(group []byte) error {
	file, err := parquet.OpenFile(bytes.NewReader(group), int64(len(group)))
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
func (s *ShardWriter) Close() error { return s.writer.Close() }
