package markdown

import (
	"bytes"
	"strings"
	"time"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

const (
	// maxTime is many times what prose of MaxBytes takes.
	maxTime  = 400 * time.Millisecond
	maxDepth = 64
	// Short rows are filled up with cells, so a table can be far larger than its source.
	maxCells = 100_000
	// goldmark compares every escaped pipe in a table with every other.
	maxEscapedPipes = 2000
	// A reference repeats its whole URL at each use.
	maxHTMLBytes = 2 << 20

	beforeTables = 150
)

// overBudget unwinds goldmark, which cannot be cancelled and takes quadratic
// time on some input.
type overBudget struct{}

func require(within bool) {
	if !within {
		panic(overBudget{})
	}
}

// budget is a parser's context that looks at the clock in the methods which
// every loop of the parser calls.
type budget struct {
	parser.Context
	deadline time.Time
	cells    int
}

func (b *budget) tick() { require(time.Until(b.deadline) > 0) }

func (b *budget) Get(key parser.ContextKey) any {
	b.tick()
	return b.Context.Get(key)
}

func (b *budget) IsInLinkLabel() bool {
	b.tick()
	return b.Context.IsInLinkLabel()
}

func (b *budget) AddReference(reference parser.Reference) {
	b.tick()
	b.Context.AddReference(reference)
}

func (b *budget) PushDelimiter(d *parser.Delimiter) {
	b.tick()
	d.Processor = timedPairing{d.Processor, b}
	b.Context.PushDelimiter(d)
}

// timedPairing covers the search for an emphasis's opener, which never calls the context.
type timedPairing struct {
	parser.DelimiterProcessor
	budget *budget
}

func (p timedPairing) CanOpenCloser(opener, closer *parser.Delimiter) bool {
	p.budget.tick()
	return p.DelimiterProcessor.CanOpenCloser(opener, closer)
}

func (b *budget) RemoveDelimiter(d *parser.Delimiter) {
	b.tick()
	b.Context.RemoveDelimiter(d)
}

func (b *budget) OpenedBlocks() []parser.Block {
	b.tick()
	opened := b.Context.OpenedBlocks()
	require(len(opened) <= maxDepth)
	return opened
}

// Transform counts the cells that a paragraph would have as a table.
func (b *budget) Transform(paragraph *ast.Paragraph, reader text.Reader, _ parser.Context) {
	lines, columns := paragraph.Lines(), 0
	for i := range lines.Len() {
		line := lines.At(i)
		columns = max(columns, bytes.Count(line.Value(reader.Source()), []byte("|")))
	}
	b.cells += columns * lines.Len()
	require(b.cells <= maxCells)
}

type boundedBuffer struct{ html strings.Builder }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	require(b.html.Len()+len(p) <= maxHTMLBytes)
	return b.html.Write(p)
}
