package search

import (
	"sync"
	"sync/atomic"

	"github.com/maypok86/otter/v2"

	"github.com/postern-mcp/postern/store"
)

const (
	// textOverhead is roughly what the cache itself spends on a text.
	textOverhead = 160
	// maxTouched is the backlog past which listing a project again is cheaper.
	maxTouched = 2048
)

// memory divides one budget between catalogues and texts. Catalogues come
// first, up to seven eighths, because a signature saves reading twenty times its size.
type memory struct {
	budget int64
	// texts is keyed by an entry's id, and so is never stale. It is nil with no budget.
	texts *otter.Cache[uint64, string]
	ids   atomic.Uint64

	// mu guards what follows, and the fields of catalogues and entries that say so.
	mu      sync.Mutex
	tenants map[string]map[string]*catalogue
	clock   uint64
	// used is the size of all catalogues, and reserved is what texts leave for them.
	used, reserved int64
}

func newMemory(budget int64) *memory {
	m := &memory{budget: budget, tenants: map[string]map[string]*catalogue{}}
	if budget > 0 {
		m.texts = otter.Must(&otter.Options[uint64, string]{
			MaximumWeight: uint64(budget),
			// The allocator rounds a size up by as much as an eighth.
			Weigher: func(_ uint64, body string) uint32 { return uint32(textOverhead + len(body) + min(len(body)/8, 8<<10)) },
		})
	}
	return m
}

func (m *memory) close() {
	if m.texts != nil {
		m.texts.StopAllGoroutines()
	}
}

func (m *memory) catalogueLimit() int64 { return m.budget - m.budget/8 }

func (m *memory) observe(tenant string, touches []store.Touch) {
	m.mu.Lock()
	defer m.mu.Unlock()
	projects := m.tenants[tenant]
	if len(projects) == 0 {
		return
	}
	for _, touch := range touches {
		c := projects[touch.Project]
		switch {
		case touch.Kind == store.KindEverything:
			for _, c := range projects {
				c.distrusted = true
			}
		case c == nil || c.distrusted:
		case touch.Kind == store.KindProject || len(c.touched) >= maxTouched:
			c.distrusted = true
		case touch.Kind == store.KindDocument && !c.touched[touch.Name]:
			bytes := int64(entryOverhead + len(touch.Name))
			c.touched[touch.Name], c.touchedBytes = true, c.touchedBytes+bytes
			m.grow(c, bytes)
		}
	}
	m.makeRoom(nil, 0)
}

// open returns a project's catalogue, which receives every touch from now on.
func (m *memory) open(tenant, project string) *catalogue {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.tenants[tenant][project]
	if c == nil {
		if m.tenants[tenant] == nil {
			m.tenants[tenant] = map[string]*catalogue{}
		}
		c = newCatalogue(m, tenant, project)
		m.tenants[tenant][project] = c
		m.grow(c, catalogueOverhead)
	}
	m.clock++
	c.lastUsed = m.clock
	return c
}

// grow counts a change in a catalogue's size. The caller holds m.mu.
func (m *memory) grow(c *catalogue, bytes int64) {
	if c.dropped {
		return
	}
	c.bytes += bytes
	m.used += bytes
	// Resizing the cache is slow, so it moves in steps.
	if step := m.budget / 64; m.used > m.reserved || m.used < m.reserved-2*step {
		m.reserved = min(m.used+step, m.budget)
		m.texts.SetMaximum(uint64(m.budget - m.reserved))
	}
}

// makeRoom drops the catalogues that have gone unused longest, other than
// keep, and reports whether that many more bytes then fit. The caller holds m.mu.
func (m *memory) makeRoom(keep *catalogue, bytes int64) bool {
	for m.used+bytes > m.catalogueLimit() {
		var oldest *catalogue
		for _, projects := range m.tenants {
			for _, c := range projects {
				if c != keep && (oldest == nil || c.lastUsed < oldest.lastUsed) {
					oldest = c
				}
			}
		}
		if oldest == nil {
			return false
		}
		m.drop(oldest)
	}
	return true
}

// drop forgets a catalogue. Searches that hold it finish with it, and its
// texts age out of the cache. The caller holds m.mu.
func (m *memory) drop(c *catalogue) {
	if c.dropped {
		return
	}
	m.grow(c, -c.bytes)
	c.dropped = true
	if delete(m.tenants[c.tenant], c.project); len(m.tenants[c.tenant]) == 0 {
		delete(m.tenants, c.tenant)
	}
}

// hasRoom guesses whether a document's signatures could be kept.
func (m *memory) hasRoom(c *catalogue, size int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !c.dropped && c.bytes+size/16+entryOverhead <= m.catalogueLimit()
}

// keep adds what was learnt from reading a document to its entry, if it fits.
func (m *memory) keep(c *catalogue, e *entry, d *digest) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !c.dropped && !e.removed && e.digest.Load() == nil && m.makeRoom(c, d.bytes()) {
		e.digest.Store(d)
		m.grow(c, d.bytes())
	}
}
