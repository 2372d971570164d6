// Package search greps a project's documents. It decides nothing about access:
// its caller asks the policy first, and passes on what may be seen.
//
// Each project that is searched gets a catalogue in memory, which the replica's
// touches keep true. The catalogue holds each document's signatures, and a
// cache holds as many of the texts as fit. What is in neither is read from the
// store, so memory changes the speed of a search and never its result.
package search

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/search/match"
	"github.com/postern-mcp/postern/store"
)

// TimeLimit is how long a search runs before it returns what it has.
const TimeLimit = 10 * time.Second

// Store is the part of [store.Store] that a search reads.
type Store interface {
	CountDocuments(ctx context.Context, tenant, project, folder string) (int64, error)
	ListDocuments(ctx context.Context, tenant, project string, page store.Page) ([]store.Document, error)
	DescribeDocuments(ctx context.Context, tenant, project string, paths []string) ([]store.Document, error)
	Documents(ctx context.Context, tenant, project string, paths []string) ([]store.Document, error)
}

// Query asks for one page of matches.
type Query struct {
	Tenant, Project string
	// User is who is asking. One user's searches queue behind each other first.
	User string
	// Within is a folder, ending in a slash, one document, or "" for the whole project.
	Within string
	// Glob, if not "", keeps the documents that it matches. See [Glob].
	Glob string
	// Visible, if not nil, says which documents exist as far as the user may know.
	Visible func(path string) bool

	Pattern             string
	Literal, IgnoreCase bool
	// Before and After are the lines of context for each match.
	Before, After int
	// PathsOnly gives one match, with no lines, for each document that has any.
	PathsOnly bool

	// From is the Next of the page before.
	From Position
	// Limit is the most matches on the page.
	Limit int
}

// Position is a line of a document.
type Position struct {
	Path string
	Line int
}

// pastLastLine makes a position mean what follows its document.
const pastLastLine = math.MaxInt32

// Result is a page of matches in order of path and line. Written as rows of
// path, line number and text, it fits in [MaxPageChars].
type Result struct {
	Matches []Match
	// Skipped counts the documents passed over because they are not text.
	Skipped int
	// Next is where to go on, or nil at the end.
	Next *Position
	// Absent says that no visible document is there to search, whatever the glob.
	Absent bool
}

// MaxPageChars bounds the text of one page.
const MaxPageChars = 50_000

// Match is one matching line, with the context that no earlier match showed.
type Match struct {
	Path    string
	Version int64
	Lines   []Line
}

// Line is a line without its ending. A long one is cut to an excerpt.
type Line struct {
	Number  int
	Text    string
	Context bool
}

// Engine runs searches. It is safe for concurrent use.
type Engine struct {
	store     Store
	memory    *memory
	cores     *cores
	timeLimit time.Duration
}

// New returns an engine that keeps up to cacheBytes in memory. Unless that is
// 0, [Engine.Observe] must be given to the replica.
func New(s Store, cacheBytes int64) *Engine {
	return &Engine{store: s, memory: newMemory(cacheBytes), cores: newCores(), timeLimit: TimeLimit}
}

// Observe notes what a tenant's changes touched. The next search reads it again.
func (e *Engine) Observe(tenant string, touches []store.Touch) { e.memory.observe(tenant, touches) }

// MakeWay says that other work has arrived. If searches are running, they
// leave a core free for a while.
func (e *Engine) MakeWay() { e.cores.makeWay() }

// Close stops the cache's background work.
func (e *Engine) Close() { e.memory.close() }

// Search returns one page. The replica must have caught up with the tenant.
func (e *Engine) Search(ctx context.Context, q Query) (*Result, error) {
	pattern, err := match.Compile(q.Pattern, q.Literal, q.IgnoreCase)
	if err != nil {
		return nil, err
	}
	glob, err := Glob(q.Glob)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, e.timeLimit, errOutOfTime)
	defer cancel()
	r := &run{Engine: e, Query: q, pattern: pattern, glob: glob}
	result, err := r.search(ctx)
	if err != nil && outOfTime(ctx) {
		return nil, errOutOfTime
	}
	return result, err
}

var errOutOfTime = fault.New(fault.TooLarge,
	"The search got nowhere within its limit of %d seconds. Use a simpler pattern or a narrower pathPrefix, and run fewer searches at once.",
	int(TimeLimit.Seconds()))

func outOfTime(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errOutOfTime) }
