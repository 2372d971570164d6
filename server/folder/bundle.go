package folder

import (
	"bytes"
	"io"
	"net"

	"github.com/go-json-experiment/json"

	"github.com/postern-mcp/postern/server/fault"
)

// A bundle is how files travel: one line with a JSON array that describes them,
// then their contents end to end. No content is encoded or copied on the way.
const (
	BundleType = "application/vnd.postern.bundle"
	// MaxBatch is the most files or paths in one request.
	MaxBatch = 1000
)

type bundled struct {
	File `json:",inline"`
	Size int `json:"size,omitzero"`
}

// EncodeBundle returns the bundle of the files, and its length.
func EncodeBundle(files []File) (io.Reader, int64, error) {
	index := make([]bundled, len(files))
	parts, length := make(net.Buffers, 1, len(files)+1), 0
	for i, file := range files {
		index[i] = bundled{file, len(file.Content)}
		parts, length = append(parts, file.Content), length+len(file.Content)
	}
	line, err := json.Marshal(index)
	parts[0] = append(line, '\n')
	return &parts, int64(len(parts[0]) + length), err
}

// ReadBundle returns files whose contents share one buffer. The length, unless
// negative, is a hint.
func ReadBundle(r io.Reader, length int64) ([]File, error) {
	// The hint is trusted only as far as an ordinary batch goes.
	bundle := bytes.NewBuffer(make([]byte, 0, min(max(length, 0), batchBytes+batchFiles*256)+bytes.MinRead))
	if _, err := bundle.ReadFrom(r); err != nil {
		return nil, err
	}
	line, rest, _ := bytes.Cut(bundle.Bytes(), []byte("\n"))
	// The longest path, escaped throughout, with a hash and a size.
	const maxDescription = 2300
	if len(line) > MaxBatch*maxDescription {
		return nil, fault.New(fault.TooLarge, "a bundle holds at most %d files", MaxBatch)
	}
	var index []bundled
	if err := json.Unmarshal(line, &index, json.RejectUnknownMembers(true)); err != nil {
		return nil, fault.New(fault.InvalidArgument, "a bundle starts with one line that lists its files as a JSON array: %v", err)
	}
	if len(index) > MaxBatch {
		return nil, fault.New(fault.TooLarge, "a bundle holds at most %d files", MaxBatch)
	}
	files := make([]File, len(index))
	for i, item := range index {
		if item.Size < 0 || item.Size > len(rest) || item.Delete && item.Size > 0 {
			return nil, fault.New(fault.InvalidArgument, "the bundle does not hold the %d bytes of %q", item.Size, item.Path)
		}
		files[i] = item.File
		files[i].Content, rest = rest[:item.Size:item.Size], rest[item.Size:]
	}
	if len(rest) > 0 {
		return nil, fault.New(fault.InvalidArgument, "the bundle has %d bytes after its last file", len(rest))
	}
	return files, nil
}
