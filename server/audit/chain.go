package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"strconv"
	"strings"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/store"
)

// Checkpoint pins a log up to one record. Kept outside the store, it shows
// later whether anything up to that record was changed. Its text is SEQ:HASH.
type Checkpoint store.AuditLink

// ParseCheckpoint reads the text of a checkpoint.
func ParseCheckpoint(text string) (Checkpoint, error) {
	number, digest, _ := strings.Cut(strings.TrimSpace(text), ":")
	seq, seqErr := strconv.ParseInt(number, 10, 64)
	sum, sumErr := hex.DecodeString(digest)
	if seqErr != nil || seq < 0 || sumErr != nil || len(sum) != sha256.Size {
		return Checkpoint{}, fault.New(fault.InvalidArgument,
			`A checkpoint is a record number, a colon and 64 hex digits, as "postern audit verify" prints it.`)
	}
	return Checkpoint{Seq: seq, Hash: [sha256.Size]byte(sum)}, nil
}

func (c Checkpoint) String() string {
	return strconv.FormatInt(c.Seq, 10) + ":" + hex.EncodeToString(c.Hash[:])
}

// MarshalText returns SEQ:HASH.
func (c Checkpoint) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads SEQ:HASH.
func (c *Checkpoint) UnmarshalText(text []byte) (err error) {
	*c, err = ParseCheckpoint(string(text))
	return err
}

// chain hashes lines one by one: each link is SHA-256(previous link + line).
// No link depends on how lines are batched, so batches can be merged, and an
// export can be checked with a few lines of any language.
type chain struct {
	at     Checkpoint
	digest hash.Hash
}

// chainFrom continues at link. A chain starts from its tenant's name, so one
// tenant's log cannot stand in for another's.
func chainFrom(tenant string, link store.AuditLink) *chain {
	if link.Seq == 0 {
		link.Hash = sha256.Sum256([]byte(tenant))
	}
	return &chain{at: Checkpoint(link), digest: sha256.New()}
}

func (c *chain) add(line []byte) {
	c.digest.Reset()
	c.digest.Write(c.at.Hash[:])
	c.digest.Write(line)
	c.digest.Sum(c.at.Hash[:0])
	c.at.Seq++
}
