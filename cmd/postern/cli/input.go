package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
)

// ReadInput reads a file, or standard input for "-", of at most limit bytes.
func ReadInput(name string, limit int) ([]byte, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = os.Open(name); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	content, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(content) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %s", name, humanize.IBytes(uint64(limit)))
	}
	return content, err
}
