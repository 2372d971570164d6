package audit

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/postern-mcp/postern/store"
)

const (
	// Records 1 to 1024 are the first block, and so on. No batch crosses a
	// block's end, and a finished block's batches are merged, so a million
	// records are about a thousand rows however slowly they came.
	blockRecords = 1024
	// batchBytes ends a batch early when its records are large.
	batchBytes = 2 << 20
	// mergeBytes bounds a merge's memory and time. A block that stores more stays as it is.
	mergeBytes = 4 << 20
)

// blockOf returns the first and last record numbers of seq's block.
func blockOf(seq int64) (first, last int64) {
	first = (seq-1)/blockRecords*blockRecords + 1
	return first, first + blockRecords - 1
}

// These constructors fail only on a bad option.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(256<<20))
		return d
	})
)

// texts are buffers for one batch's lines, which would be most of a flush's garbage.
var texts = sync.Pool{New: func() any { return new([]byte) }}

// unpack appends a batch's lines to buffer.
func unpack(b *store.AuditBatch, buffer []byte) ([]byte, error) {
	lines, err := decompressor().DecodeAll(b.Lines, buffer)
	if err != nil {
		return nil, fmt.Errorf("audit records %d to %d: %w", b.First, b.Last.Seq, err)
	}
	return lines, nil
}

// summarize returns the summary of numbered lines.
func summarize(lines []byte) ([]byte, error) {
	var s summarizer
	for line := range bytes.Lines(lines) {
		h, err := parseLine(line)
		if err != nil {
			return nil, err
		}
		s.add(&h)
	}
	return s.encode(), nil
}

func pack(first int64, last store.AuditLink, lines []byte) (store.AuditBatch, error) {
	summary, err := summarize(lines)
	return store.AuditBatch{First: first, Last: last, Summary: summary, Lines: compressor().EncodeAll(lines, nil)}, err
}

// appendNumbered appends a line that has no Seq yet, with the given one.
func appendNumbered(b []byte, seq int64, line []byte) []byte {
	b = strconv.AppendInt(append(b, `{"seq":`...), seq, 10)
	return append(append(b, ','), line[1:]...)
}

// extend numbers the lines, adds them to the locked chain, and saves its head.
func extend(ctx context.Context, log *store.LockedAudit, lines [][]byte) error {
	links := chainFrom(log.Tenant, log.Head.Last)
	pooled := texts.Get().(*[]byte)
	text := *pooled
	defer func() { *pooled = text; texts.Put(pooled) }()
	for len(lines) > 0 {
		first := links.at.Seq + 1
		blockFirst, blockLast := blockOf(first)
		for text = text[:0]; len(lines) > 0 && links.at.Seq < blockLast && len(text) < batchBytes; lines = lines[1:] {
			start := len(text)
			text = appendNumbered(text, links.at.Seq+1, lines[0])
			links.add(text[start:])
		}
		batch, err := pack(first, store.AuditLink(links.at), text)
		if err != nil {
			return err
		}
		if err := log.Insert(ctx, batch); err != nil {
			return err
		}
		if links.at.Seq == blockLast && first != blockFirst {
			if err := mergeBlock(ctx, log, blockFirst, blockLast, text); err != nil {
				return err
			}
		}
	}
	log.Head.Last = store.AuditLink(links.at)
	return log.SaveHead(ctx)
}

// mergeBlock joins a block's small batches. It computes no hash, so it cannot
// launder a forgery, and it leaves damaged batches as they are for Verify.
// It overwrites text.
func mergeBlock(ctx context.Context, log *store.LockedAudit, first, last int64, text []byte) error {
	if size, err := log.BatchBytes(ctx, first, last); err != nil || size > mergeBytes {
		return err
	}
	batches, err := log.Batches(ctx, first, last)
	if err != nil {
		return err
	}
	for len(batches) > 1 {
		n := 0
		for text = text[:0]; n < len(batches) && len(text) < batchBytes; n++ {
			if text, err = unpack(&batches[n], text); err != nil {
				return nil //nolint:nilerr // see above
			}
		}
		if n > 1 {
			merged, err := pack(batches[0].First, batches[n-1].Last, text)
			if err != nil {
				return nil //nolint:nilerr // see above
			}
			if err := log.Delete(ctx, batches[0].Last.Seq, merged.Last.Seq); err != nil {
				return err
			}
			if err := log.Insert(ctx, merged); err != nil {
				return err
			}
		}
		batches = batches[n:]
	}
	return nil
}
