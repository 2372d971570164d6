package document

import (
	"sync/atomic"

	"github.com/postern-mcp/postern/server/mcp"
)

// keptAnswer spares a document that is read often from being escaped for JSON
// each time.
type keptAnswer struct {
	reads   atomic.Int32
	escaped atomic.Pointer[mcp.Escaped]
}

// answerBytes is the room that the cache counts for the document's answer.
func (d *Document) answerBytes() int {
	const head, largest = 256, 64 << 10
	return min(head+len(d.Path)+len(d.Content)*5/4, largest)
}

// Answer returns what KeepAnswer kept, or nil.
func (d *Document) Answer() *mcp.Escaped { return d.answer.escaped.Load() }

// WantsAnswer counts a read, and is true on the second: most documents that
// leave the cache were read only once.
func (d *Document) WantsAnswer() bool { return d.answer.reads.Add(1) == 2 }

// KeepAnswer keeps a door's answer to reading the document, if it fits.
func (d *Document) KeepAnswer(answer mcp.Escaped) {
	if answer.Len() <= d.answerBytes() {
		d.answer.escaped.Store(&answer)
	}
}
