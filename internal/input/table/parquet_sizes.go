package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/rollsift/rollsift/internal/base/textfile"
)

// parquet-go allocates whatever size a file states, and running out of memory
// cannot be recovered from. These checks come first.

// checkFooter skims the footer, which fails if a list claims more items than are there.
func checkFooter(file *io.SectionReader) error {
	var trailer [8]byte
	if _, err := file.ReadAt(trailer[:], file.Size()-8); err != nil || string(trailer[4:]) != "PAR1" {
		return errors.New("it has no Parquet footer")
	}
	size := int64(binary.LittleEndian.Uint32(trailer[:]))
	if size > min(file.Size()-8, textfile.MaxRecord) {
		return errors.New("its footer is too large")
	}
	footer := make([]byte, size)
	if _, err := file.ReadAt(footer, file.Size()-8-size); err != nil {
		return err
	}
	var skimmed struct {
		Version int32 `thrift:"1,required"`
	}
	_, err := decodeThrift(footer, &skimmed)
	return err
}

func decodeThrift(data []byte, into any) (size int64, err error) {
	r := new(thrift.CompactProtocol).NewReaderFromBytes(data)
	err = thrift.NewDecoder(r).Decode(into)
	return int64(r.BytesRead()), err
}

// pageSizes returns the number of values in each data page of a column chunk,
// holding the pages' headers against what the footer says.
func pageSizes(file *io.SectionReader, chunk *format.ColumnMetaData) (sizes []int64, err error) {
	at := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		at = chunk.DictionaryPageOffset
	}
	end, values := min(at+chunk.TotalCompressedSize, file.Size()), int64(0)
	for at < end && chunk.NumValues > 0 {
		header, size, err := pageHeader(file, at, end)
		if err != nil {
			return nil, err
		}
		at += size + int64(header.CompressedPageSize)
		inPage := int64(header.DataPageHeader.V.NumValues) + int64(header.DataPageHeaderV2.V.NumValues)
		values += inPage
		switch inflated := int64(header.UncompressedPageSize); {
		case inflated > textfile.MaxRecord, inPage > textfile.MaxRecord/8:
			return nil, errors.New("a page is past the limit of 1 GiB")
		case header.CompressedPageSize < 0, at > end, values > chunk.NumValues, int64(header.DictionaryPageHeader.V.NumValues) > 8*inflated:
			return nil, fmt.Errorf("a page of the column %q has inconsistent sizes", chunk.PathInSchema)
		case header.Type != format.DictionaryPage:
			sizes = append(sizes, inPage)
		}
	}
	return sizes, nil
}

func pageHeader(file *io.SectionReader, at, end int64) (header format.PageHeader, size int64, err error) {
	// A header is short unless it quotes the page's least and greatest text.
	for window := int64(256); ; window *= 16 {
		data := make([]byte, min(window, end-at))
		if _, err := file.ReadAt(data, at); err != nil {
			return header, 0, err
		}
		header = format.PageHeader{}
		if size, err = decodeThrift(data, &header); err == nil || window >= min(end-at, textfile.MaxRecord/4) {
			return header, size, err
		}
	}
}
