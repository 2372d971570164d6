package api

import (
	"bufio"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/postern-mcp/postern/server/activity"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
)

// AuditHeadHeader carries the number of the log's newest record when an answer began.
const AuditHeadHeader = "Audit-Head"

type auditQuery struct {
	Project     string    `query:"project" doc:"Only this project's records. Without it, the caller must be a tenant admin."`
	User        string    `query:"user"`
	Token       string    `query:"token" doc:"The id of a token or an OAuth grant."`
	Entry       string    `query:"entry" doc:"The name of an access-file entry."`
	Tool        string    `query:"tool"`
	Action      string    `query:"action"`
	Code        string    `query:"code"`
	Path        string    `query:"path" doc:"Only records that name this document or folder, or something in it."`
	Denied      bool      `query:"denied" doc:"Only refusals."`
	Since       time.Time `query:"since"`
	Until       time.Time `query:"until"`
	After       int64     `query:"after" doc:"Only records with a higher seq. To follow the log, send the last answer's Audit-Head header."`
	Before      int64     `query:"before" doc:"Only records with a lower seq."`
	NewestFirst bool      `query:"newestFirst"`
	Limit       int       `query:"limit" doc:"The most records to return. Without it, all."`
}

func (in auditQuery) query() audit.Query {
	return audit.Query{NewestFirst: in.NewestFirst, Limit: in.Limit, Filter: audit.Filter{
		Project: in.Project, User: in.User, Token: in.Token, Entry: in.Entry, Tool: in.Tool, Action: in.Action, Code: in.Code,
		Path: in.Path, Denied: in.Denied, Since: in.Since, Until: in.Until, After: in.After, Before: in.Before,
	}}
}

type auditCheckpoints struct {
	Checkpoints []string `query:"checkpoint" doc:"The checkpoint of an earlier answer. May be repeated."`
}

type auditRoutes struct{ *activity.Service }

// AddAudit adds the routes of the audit log.
func (a *API) AddAudit(service *activity.Service) {
	s := auditRoutes{service}
	HandleRaw(a, Route{
		ID: "listAuditRecords", Method: http.MethodGet, Path: "/audit", Produces: "application/x-ndjson",
		Summary: "Read the audit log as JSON Lines, oldest first",
	}, s.list)
	Handle(a, Route{
		ID: "verifyAuditLog", Method: http.MethodGet, Path: "/audit/verify",
		Summary: "Check the audit log's hash chain",
	}, s.verify)
}

func (s auditRoutes) list(x Exchange, in auditQuery) error {
	selection, err := s.Select(x.Context(), x.Caller, in.query())
	if err != nil {
		return err
	}
	x.Writer.Header().Set("Content-Type", "application/x-ndjson")
	x.Writer.Header().Set(AuditHeadHeader, strconv.FormatInt(selection.Head(), 10))
	out := bufio.NewWriterSize(x.Writer, 64<<10)
	for line, err := range selection.Lines(x.Context()) {
		if err == nil {
			_, err = out.Write(line)
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

func (s auditRoutes) verify(ctx context.Context, caller *auth.Caller, in auditCheckpoints) (audit.Report, error) {
	checkpoints := make([]audit.Checkpoint, len(in.Checkpoints))
	for i, text := range in.Checkpoints {
		if err := checkpoints[i].UnmarshalText([]byte(text)); err != nil {
			return audit.Report{}, err
		}
	}
	return s.Verify(ctx, caller, checkpoints...)
}
