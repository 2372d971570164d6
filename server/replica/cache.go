package replica

import (
	"hash/maphash"
	"math"
	"sync"

	"github.com/maypok86/otter/v2"

	"github.com/postern-mcp/postern/store"
)

const (
	// factBytes bounds accounts, credentials and compiled access files. They
	// have a cache of their own so that a sweep over documents cannot evict them.
	factBytes = 48 << 20
	// entryOverhead is roughly what the cache itself spends on an entry.
	entryOverhead = 256
)

type cacheKey struct {
	epoch uint64
	store.Key
}

type entry struct {
	value any
	bytes int
}

type cache struct {
	documents, facts *otter.Cache[cacheKey, entry]
	seed             maphash.Seed
	stripes          [1024]stripe
}

// stripe counts the drops among a share of all keys, so that a fill can tell
// whether it raced one.
type stripe struct {
	sync.Mutex
	drops uint64
}

// newCache returns nil, which keeps nothing, for a size of 0.
func newCache(documentBytes int64) *cache {
	if documentBytes <= 0 {
		return nil
	}
	return &cache{documents: weighted(uint64(documentBytes)), facts: weighted(factBytes), seed: maphash.MakeSeed()}
}

func weighted(bytes uint64) *otter.Cache[cacheKey, entry] {
	return otter.Must(&otter.Options[cacheKey, entry]{
		MaximumWeight: bytes,
		Weigher: func(key cacheKey, e entry) uint32 {
			return uint32(min(entryOverhead+len(key.Name)+e.bytes, math.MaxInt32))
		},
	})
}

func (c *cache) part(key cacheKey) *otter.Cache[cacheKey, entry] {
	if key.Kind == store.KindDocument {
		return c.documents
	}
	return c.facts
}

func (c *cache) lock(key cacheKey) *stripe {
	s := &c.stripes[maphash.Comparable(c.seed, key)%uint64(len(c.stripes))]
	s.Lock()
	return s
}

func (c *cache) drop(key cacheKey) {
	if c == nil {
		return
	}
	s := c.lock(key)
	defer s.Unlock()
	s.drops++
	c.part(key).Invalidate(key)
}

func (c *cache) close() {
	if c != nil {
		c.documents.StopAllGoroutines()
		c.facts.StopAllGoroutines()
	}
}

func (t *Tenant) cacheKey(key store.Key) cacheKey { return cacheKey{t.epoch.Load(), key} }

// Cached returns the value under key, if there is one. Each kind of key has one type of value.
func Cached[V any](t *Tenant, key store.Key) (value V, ok bool) {
	if c := t.replica.cache; c != nil {
		full := t.cacheKey(key)
		e, _ := c.part(full).GetIfPresent(full)
		value, ok = e.value.(V)
	}
	return value, ok
}

// Fill is the right to cache one value that is about to be read from the store.
type Fill struct {
	cache *cache
	key   cacheKey
	drops uint64
}

// BeginFill must come before the read whose result is to be kept.
func (t *Tenant) BeginFill(key store.Key) Fill {
	f := Fill{cache: t.replica.cache, key: t.cacheKey(key)}
	if f.cache != nil {
		s := f.cache.lock(f.key)
		f.drops = s.drops
		s.Unlock()
	}
	return f
}

// Keep caches the value, of about that many bytes, unless its key was touched
// since the fill began.
func (f Fill) Keep(value any, bytes int) {
	if f.cache == nil {
		return
	}
	s := f.cache.lock(f.key)
	defer s.Unlock()
	if s.drops == f.drops {
		f.cache.part(f.key).Set(f.key, entry{value, bytes})
	}
}

// Load returns the value under key, from the cache or else from read, which
// also gives its size in bytes. To cache an absence, read returns a nil pointer.
func Load[V any](t *Tenant, key store.Key, read func() (V, int, error)) (V, error) {
	if value, ok := Cached[V](t, key); ok {
		return value, nil
	}
	fill := t.BeginFill(key)
	value, bytes, err := read()
	if err == nil {
		fill.Keep(value, bytes)
	}
	return value, err
}
