package review

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
)

// Exposure is what a credential can reach, and what it did.
type Exposure struct {
	Credential Credential  `json:"credential"`
	TenantRole policy.Role `json:"tenantRole,omitempty" jsonschema:"Set if the credential can use that role on the API."`
	Reach      []Reach     `json:"reach" jsonschema:"What it can reach now, or could if it were active."`

	From      time.Time `json:"from,omitzero" jsonschema:"The rest covers the audit log from this time on."`
	Allowed   int64     `json:"allowed"`
	Denied    int64     `json:"denied"`
	Addresses []string  `json:"addresses"`
	Documents []Touched `json:"documents"`
	Listed    []Listed  `json:"listed" jsonschema:"The folders that it listed or searched."`
	Changes   []Change  `json:"changes" jsonschema:"Whatever else it did, such as issuing a token."`
}

// Reach is a credential's standing on one project through one door.
type Reach struct {
	Project  string      `json:"project"`
	Door     policy.Door `json:"door"`
	Role     policy.Role `json:"role"`
	Entry    string      `json:"entry,omitempty"`
	Prefixes []string    `json:"prefixes,omitempty" jsonschema:"None means the whole project."`
	Tools    []string    `json:"tools,omitempty"`
}

// Touched is one document, with the versions that were put to each use.
type Touched struct {
	Project string    `json:"project"`
	Path    string    `json:"path"`
	Read    []int64   `json:"read,omitempty"`
	Found   []int64   `json:"found,omitempty" jsonschema:"A search returned its path, or lines from it."`
	Written []int64   `json:"written,omitempty"`
	Deleted []int64   `json:"deleted,omitempty"`
	Last    time.Time `json:"last"`
}

// Listed is a folder whose names the credential may have seen.
type Listed struct {
	Project string `json:"project"`
	Folder  string `json:"folder"`
}

// Change is an audit record of something other than documents.
type Change struct {
	Seq     int64     `json:"seq"`
	Time    time.Time `json:"time"`
	Action  string    `json:"action"`
	Project string    `json:"project,omitempty"`
	Target  string    `json:"target,omitempty"`
}

// Exposure reports on a token or an OAuth grant, from the given time on.
func (s *Service) Exposure(ctx context.Context, caller *auth.Caller, id string, since time.Time) (*Exposure, error) {
	if err := admin.CheckTokenID(id); err != nil {
		return nil, err
	}
	issued, err := s.auth.RequireOn(ctx, caller, policy.ReadExposure, id)
	if err != nil {
		return nil, err
	}
	scope, err := s.activity.Scope(ctx, caller, audit.Filter{Project: issued.Project, Since: since})
	if err != nil {
		return nil, err
	}
	q := s.inquire(caller, "")
	r, err := q.roster(ctx)
	if err != nil {
		return nil, err
	}
	h := r.byID[id]
	if h == nil {
		return nil, fault.New(fault.NotFound, "There is no token or OAuth grant with the id %s.", compiler.Quote(id))
	}
	e := &Exposure{Credential: h.Credential}
	if err := q.findReach(ctx, e, h); err != nil {
		return nil, err
	}
	if e.From, err = q.logStart(ctx); err != nil {
		return nil, err
	}
	if scope.Since.After(e.From) {
		e.From = scope.Since
	}
	// Its attempts on other projects count too, and show nothing of them.
	return e, q.findUses(ctx, e, audit.Filter{Token: id, Since: scope.Since})
}

func (q *inquiry) findReach(ctx context.Context, e *Exposure, h *holder) error {
	if q.policy.Who(&h.facts, policy.Route{Door: policy.API}, nil).Gate.Allowed {
		e.TenantRole = h.facts.TenantRole
	}
	projects, err := q.store.Projects(ctx, q.tenant)
	if err != nil {
		return err
	}
	for _, project := range projects {
		in := q.inquire(q.caller, project.Name)
		if !in.admits(h) {
			continue
		}
		file, _, err := in.governing(ctx)
		if err != nil {
			return err
		}
		for _, door := range doors {
			standing := q.policy.Who(&h.facts, in.route(door), file)
			if tools := q.policy.Tools(standing); len(tools) > 0 || door == policy.API && standing.Gate.Allowed {
				e.Reach = append(e.Reach, Reach{project.Name, door, standing.Role, standing.Entry, standing.Prefixes, tools})
			}
		}
	}
	return nil
}

// logStart is the time of the oldest record that has not been pruned.
func (q *inquiry) logStart(ctx context.Context) (time.Time, error) {
	for record, err := range q.log.Records(ctx, q.tenant, audit.Query{Limit: 1}) {
		return record.Time, err
	}
	return q.Now(), nil
}

func (q *inquiry) findUses(ctx context.Context, e *Exposure, filter audit.Filter) error {
	addresses, listed, touched := map[string]bool{}, map[Listed]bool{}, map[[2]string]*Touched{}
	for record, err := range q.log.Records(ctx, q.tenant, audit.Query{Filter: filter}) {
		if err != nil {
			return err
		}
		addresses[record.Address] = true
		if !record.Allowed {
			e.Denied += record.Weight()
			continue
		}
		e.Allowed += record.Weight()
		for _, document := range record.Documents {
			key := [2]string{cmp.Or(document.Project, record.Project), document.Path}
			if touched[key] == nil {
				touched[key] = &Touched{Project: key[0], Path: key[1]}
			}
			touched[key].add(document, record.Time)
		}
		if folder, ok := listedBy(&record); ok {
			listed[Listed{record.Project, folder}] = true
		}
		if len(record.Documents) == 0 && record.Action != audit.ActionCall && record.Action != audit.ActionList {
			e.Changes = append(e.Changes, Change{record.Seq, record.Time, record.Action, record.Project, record.Target})
		}
	}
	delete(addresses, "")
	e.Addresses = slices.Sorted(maps.Keys(addresses))
	e.Listed = slices.SortedFunc(maps.Keys(listed), func(a, b Listed) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Folder, b.Folder))
	})
	for _, key := range slices.SortedFunc(maps.Keys(touched), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		e.Documents = append(e.Documents, *touched[key])
	}
	return nil
}

func listedBy(r *audit.Record) (folder string, ok bool) {
	if r.Code != "" || !slices.Contains([]string{"doc_list_in_folder", "doc_list_folders", "doc_grep_path"}, r.Tool) {
		return "", false
	}
	return cmp.Or(r.Paths...), true
}

func (t *Touched) add(document audit.Document, at time.Time) {
	versions := &t.Read
	switch document.Use {
	case audit.Found:
		versions = &t.Found
	case audit.Written:
		versions = &t.Written
	case audit.Deleted:
		versions = &t.Deleted
	}
	if i, known := slices.BinarySearch(*versions, document.Version); !known {
		*versions = slices.Insert(*versions, i, document.Version)
	}
	t.Last = at
}
