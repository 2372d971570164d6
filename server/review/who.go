package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
)

// Audience is everyone who can reach a path now.
type Audience struct {
	// Path is canonical. A folder ends in a slash, and "" is the whole project.
	Path      string    `json:"path"`
	LockedFor []string  `json:"lockedFor,omitempty"`
	Reachers  []Reacher `json:"reachers"`
	More      bool      `json:"more" jsonschema:"The limit cut the list short."`
}

// Reacher is one credential's way to a path through one door.
type Reacher struct {
	Credential
	Door    policy.Door `json:"door" jsonschema:"project, global or api."`
	Role    policy.Role `json:"role"`
	Entry   string      `json:"entry,omitempty"`
	Read    bool        `json:"read"`
	Write   bool        `json:"write"`
	Partial bool        `json:"partial,omitzero" jsonschema:"The path is a folder, and this holds for only part of it."`
}

// WhoQuery asks who can reach a document, or anything in a folder.
type WhoQuery struct {
	Path   string      `query:"path" doc:"A document or a folder. Leave it out for the whole project."`
	Door   policy.Door `query:"door" doc:"Only this way in: project, global or api."`
	Agents bool        `query:"agents" doc:"Only credentials that are made for MCP clients: no sign-ins or account tokens."`
	Limit  int         `query:"limit" doc:"The most rows to return. The default is all."`
}

var doors = []policy.Door{policy.ProjectDoor, policy.GlobalDoor, policy.API}

// The tools that return or change what a document holds. A token may be limited to any one.
var (
	readingTools = []string{"doc_read", "doc_read_lines", "doc_grep_path", "doc_history"}
	writingTools = []string{"doc_write", "doc_edit", "doc_replace_lines", "doc_create", "doc_copy", "doc_move", "doc_delete", "doc_restore"}
)

// Who lists the active credentials that can read or write a path, by user.
func (s *Service) Who(ctx context.Context, caller *auth.Caller, project string, query WhoQuery) (*Audience, error) {
	q, err := s.open(ctx, caller, project)
	if err != nil {
		return nil, err
	}
	if query.Door != "" && !slices.Contains(doors, query.Door) {
		return nil, fault.New(fault.InvalidArgument, "door must be project, global or api.")
	}
	audience, err := q.target(ctx, query.Path)
	if err != nil {
		return nil, err
	}
	file, r, err := q.fileAndRoster(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(r.holders, func(a, b *holder) int { return cmp.Compare(a.User, b.User) })
	for _, h := range r.holders {
		if h.Status != Active || query.Agents && h.Profile == policy.ProfileAccount || !q.admits(h) {
			continue
		}
		for _, door := range doors {
			if query.Door != "" && query.Door != door {
				continue
			}
			reacher := q.reach(h, q.policy.Who(&h.facts, q.route(door), file), audience)
			if !reacher.Read && !reacher.Write {
				continue
			}
			if audience.More = query.Limit > 0 && len(audience.Reachers) == query.Limit; audience.More {
				return audience, nil
			}
			audience.Reachers = append(audience.Reachers, reacher)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return audience, nil
}

// target takes a name for a folder if it is written as one or holds documents.
func (q *inquiry) target(ctx context.Context, raw string) (*Audience, error) {
	path, err := docpath.Prefix(raw)
	if err != nil {
		return nil, fault.New(fault.InvalidPath, "The path is not valid: %v.", err)
	}
	audience := &Audience{Path: path.String()}
	if audience.isFolder() {
		return audience, nil
	}
	folder := path.Name + "/"
	counts, err := q.store.CountNames(ctx, q.tenant, q.project, []string{folder})
	if err != nil || counts[folder] > 0 {
		return &Audience{Path: folder}, err
	}
	documents, err := q.store.DescribeDocuments(ctx, q.tenant, q.project, []string{path.Name})
	for _, document := range documents {
		audience.LockedFor = document.LockedFor
	}
	return audience, err
}

func (a *Audience) isFolder() bool { return a.Path == "" || a.Path[len(a.Path)-1] == '/' }

func (q *inquiry) reach(h *holder, standing *policy.Standing, target *Audience) Reacher {
	r := Reacher{Credential: h.Credential, Door: standing.Route.Door, Role: standing.Role, Entry: standing.Entry}
	if !standing.Gate.Allowed {
		return r
	}
	documents := []string{target.Path}
	if target.isFolder() {
		documents = standing.Examples(target.Path)
	}
	for i, document := range documents {
		read, write := q.canRead(h, standing, document), q.canWrite(h, standing, document, target.LockedFor)
		// That the reserved folder is closed to writers goes without saying.
		sameWrite := write == r.Write || docpath.IsReserved(document) && target.Path == ""
		r.Partial = r.Partial || i > 0 && (read != r.Read || !sameWrite)
		r.Read, r.Write = r.Read || read, r.Write || write
	}
	return r
}

func (q *inquiry) canRead(h *holder, standing *policy.Standing, document string) bool {
	if standing.Route.Door == policy.API {
		return q.policy.May(&h.facts, policy.Action{Verb: policy.ReadDocument, Via: policy.ViaAPI, Project: q.project, Path: document}).Allowed
	}
	return q.canCall(standing, readingTools, document)
}

func (q *inquiry) canWrite(h *holder, standing *policy.Standing, document string, lockedFor []string) bool {
	write := policy.Action{Verb: policy.WriteDocument, Via: policy.ViaAPI, Project: q.project, Path: document, LockedFor: lockedFor}
	if standing.Route.Door != policy.API {
		if write.Via = policy.ViaDoor; !q.canCall(standing, writingTools, document) {
			return false
		}
	}
	return q.policy.May(&h.facts, write).Allowed
}

func (q *inquiry) canCall(standing *policy.Standing, tools []string, document string) bool {
	return slices.ContainsFunc(standing.Tools, func(tool string) bool {
		call := policy.Call{Tool: tool, Paths: []policy.Path{{Argument: "path", Value: document}}}
		return slices.Contains(tools, tool) && q.policy.What(standing, call).Allowed
	})
}
