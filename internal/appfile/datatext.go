package appfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tandemrt/tandem/internal/format/yamlfile"
)

// maxLineBytes leaves room for a row of a million numbers at full precision.
const maxLineBytes = 32 << 20

// withText calls use with the text of a data file, unpacked, in UTF-8 and with
// \n at the ends of its lines.
func withText(ctx context.Context, path string, use func(io.Reader) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // nothing was written
	buffered := bufio.NewReaderSize(f, 1<<16)
	var r io.Reader = buffered
	if start, _ := buffered.Peek(2); string(start) == "\x1f\x8b" { // a file that is too short is no archive
		if r, err = gzip.NewReader(r); err != nil {
			return inFile(path, err)
		}
	}
	err = use(&lineReader{ctx: ctx, r: yamlfile.Decode(r)})
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the compressed file is cut short")
	}
	return inFile(path, err)
}

func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}

// lineReader turns \r\n and \r into \n. It stops at what cannot be text, and
// when its context ends.
type lineReader struct {
	ctx         context.Context
	r           io.Reader
	afterReturn bool
	column      int
}

func (l *lineReader) Read(p []byte) (int, error) {
	if err := l.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := l.r.Read(p)
	if bytes.IndexByte(p[:n], 0) >= 0 {
		return 0, errors.New("this is not text; save a table as CSV in UTF-8, or an array as .npy")
	}
	kept := 0
	for _, c := range p[:n] {
		skip := c == '\n' && l.afterReturn
		if l.afterReturn = c == '\r'; l.afterReturn {
			c = '\n'
		}
		if l.column++; c == '\n' {
			l.column = 0
		}
		if p[kept] = c; !skip {
			kept++
		}
	}
	if l.column > maxLineBytes {
		return 0, fmt.Errorf("a line is over %d MiB long; put one row on each line, or save the array as .npy", maxLineBytes>>20)
	}
	return kept, err
}
