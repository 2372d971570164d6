package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	// keptChanges is how far a replica may fall behind and still keep its cache.
	keptChanges = 4096
	pruneEvery  = 256
)

// Revision is a point in a tenant's history.
type Revision struct {
	Number int64
	// Stamp tells two histories apart that reached the same number.
	Stamp int64
}

func newStamp() int64 { return rand.Int64() } //nolint:gosec // a stamp is no secret

// Kind says what a [Key] names.
type Kind string

// The kinds of thing that a change can touch.
const (
	KindDocument   Kind = "document"   // Project and path
	KindAccessFile Kind = "access"     // Project
	KindProject    Kind = "project"    // Project
	KindUser       Kind = "user"       // Name; covers the user's grants
	KindCredential Kind = "credential" // the name that it is looked up by
	KindEverything Kind = "everything"
)

// Key names one thing in a tenant that a replica may cache.
type Key struct {
	Kind    Kind   `json:"k"`
	Project string `json:"p,omitempty"`
	Name    string `json:"n,omitempty"`
}

// Touch says that the thing under Key changed, and whether it is now gone.
type Touch struct {
	Key     `json:",inline"`
	Deleted bool `json:"d,omitzero"`
}

// LoggedChange is one step of a tenant's history.
type LoggedChange struct {
	From, To Revision
	Touches  []Touch
}

// Change is the transaction in which a tenant is changed. Its methods log what they touch.
type Change struct {
	*Tx
	Tenant string
	// Now is the time of everything written in this change.
	Now time.Time

	logged  LoggedChange
	records []byte
}

// Base is the revision that the change builds on. No other can commit meanwhile.
func (c *Change) Base() Revision { return c.logged.From }

// Touch logs that the thing under key changed.
func (c *Change) Touch(key Key) { c.logged.Touches = append(c.logged.Touches, Touch{Key: key}) }

// Audit adds JSON lines, each ending in a newline, that commit with the change.
func (c *Change) Audit(lines []byte) { c.records = append(c.records, lines...) }

var errNothingChanged = errors.New("nothing changed")

// Change locks the tenant's revision, runs work, and commits it as the next
// revision. If work touches and records nothing, all of it is rolled back and
// the step returned goes nowhere.
func (s *Store) Change(ctx context.Context, tenant string, work func(*Change) error) (LoggedChange, error) {
	c := &Change{Tenant: tenant}
	err := s.Transact(ctx, func(tx *Tx) error { return c.run(ctx, tx, work) })
	if errors.Is(err, errNothingChanged) {
		return LoggedChange{From: c.Base(), To: c.Base()}, nil
	}
	return c.logged, err
}

func (c *Change) run(ctx context.Context, tx *Tx, work func(*Change) error) (err error) {
	c.Tx = tx
	c.logged, err = selectOne(ctx, &tx.Queries, revisionFields,
		`UPDATE tenants SET revision = revision + 1, previous_stamp = stamp, stamp = $2 WHERE name = $1
		RETURNING revision - 1, previous_stamp, revision, stamp`, c.Tenant, newStamp())
	if err != nil {
		return err
	}
	c.Now = time.Now().UTC().Truncate(time.Millisecond)
	if err := work(c); err != nil {
		return err
	}
	if len(c.logged.Touches) == 0 && len(c.records) == 0 {
		return errNothingChanged
	}
	return c.log(ctx)
}

func revisionFields(c *LoggedChange) []any {
	return []any{&c.From.Number, &c.From.Stamp, &c.To.Number, &c.To.Stamp}
}

func (c *Change) log(ctx context.Context) error {
	touches, err := json.Marshal(c.logged.Touches)
	if err != nil {
		return err
	}
	to := c.logged.To
	err = c.exec(ctx, "INSERT INTO changes (tenant, revision, stamp, previous_stamp, touches) VALUES ($1, $2, $3, $4, $5)",
		c.Tenant, to.Number, to.Stamp, c.logged.From.Stamp, touches)
	if err == nil && len(c.records) > 0 {
		err = c.exec(ctx, "INSERT INTO audit_pending (tenant, id, records) VALUES ($1, $2, $3)", c.Tenant, to.Number, c.records)
	}
	if err == nil && to.Number%pruneEvery == 0 {
		err = c.exec(ctx, "DELETE FROM changes WHERE tenant = $1 AND revision <= $2", c.Tenant, to.Number-keptChanges)
	}
	return err
}

// Revision returns the tenant's latest committed revision.
func (q *Queries) Revision(ctx context.Context, tenant string) (Revision, error) {
	return selectOne(ctx, q, func(r *Revision) []any { return []any{&r.Number, &r.Stamp} },
		"SELECT revision, stamp FROM tenants WHERE name = $1", tenant)
}

// Changes returns the logged steps after one revision number, up to and
// including another. Old steps are pruned, so the first may not follow on.
func (q *Queries) Changes(ctx context.Context, tenant string, after, through int64) ([]LoggedChange, error) {
	return selectAll(ctx, q, func(c *LoggedChange) []any { return append(revisionFields(c), touchList{&c.Touches}) },
		`SELECT revision - 1, previous_stamp, revision, stamp, touches FROM changes
		WHERE tenant = $1 AND revision > $2 AND revision <= $3 ORDER BY revision`, tenant, after, through)
}

type touchList struct{ into *[]Touch }

func (l touchList) Scan(value any) error {
	encoded, ok := value.([]byte)
	if !ok {
		return fmt.Errorf("a change is stored as %T", value)
	}
	return json.Unmarshal(encoded, l.into)
}
