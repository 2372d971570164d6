package api

import (
	"context"
	"net/http"
	"time"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/review"
)

type proposed struct {
	InProject
	Body review.Proposal
}

type fromTime struct {
	Since time.Time `query:"since" doc:"Leave out the audit records before this time."`
}

// AddReview adds the routes that answer a reviewer's questions.
func (a *API) AddReview(s *review.Service) {
	const base = "/projects/{project}/policy"
	Handle(a, Route{ID: "checkAccessFile", Method: http.MethodPost, Path: base + "/check", Summary: "Lint a proposed access file against the project."},
		func(ctx context.Context, c *auth.Caller, in proposed) (policy.Findings, error) {
			return s.Check(ctx, c, in.Project, in.Body)
		})
	Handle(a, Route{ID: "diffAccessFile", Method: http.MethodPost, Path: base + "/diff", Summary: "List who gains and loses access under a proposed access file."},
		func(ctx context.Context, c *auth.Caller, in proposed) (*policy.Diff, error) {
			return s.Diff(ctx, c, in.Project, in.Body)
		})
	Handle(a, Route{ID: "replayCalls", Method: http.MethodPost, Path: base + "/replay", Summary: "List the recorded calls whose verdict a proposed access file would change."},
		func(ctx context.Context, c *auth.Caller, in struct {
			proposed
			fromTime
		},
		) (*review.Replay, error) {
			return s.Replay(ctx, c, in.Project, in.Body, in.Since)
		})
	Handle(a, Route{ID: "explainCall", Method: http.MethodPost, Path: base + "/explain", Summary: "Explain how a call would be decided."},
		func(ctx context.Context, c *auth.Caller, in struct {
			InProject
			Body review.Question
		},
		) (*policy.Explanation, error) {
			return s.Explain(ctx, c, in.Project, in.Body)
		})
	Handle(a, Route{ID: "whoCanReach", Method: http.MethodGet, Path: base + "/who", Summary: "List the credentials that can read or write a path."},
		func(ctx context.Context, c *auth.Caller, in struct {
			InProject
			review.WhoQuery
		},
		) (*review.Audience, error) {
			return s.Who(ctx, c, in.Project, in.WhoQuery)
		})
	Handle(a, Route{ID: "explainRecord", Method: http.MethodGet, Path: "/audit/{seq}/explanation", Summary: "Explain how a recorded request was decided."},
		func(ctx context.Context, c *auth.Caller, in struct {
			Seq   int64 `path:"seq"`
			Trace bool  `query:"trace" doc:"Add OPA's raw trace."`
		},
		) (*policy.Explanation, error) {
			return s.ExplainRecord(ctx, c, in.Seq, in.Trace)
		})
	Handle(a, Route{ID: "getExposure", Method: http.MethodGet, Path: "/tokens/{id}/exposure", Summary: "Report what a token or an OAuth grant can reach, and what it did."},
		func(ctx context.Context, c *auth.Caller, in struct {
			ofToken
			fromTime
		},
		) (*review.Exposure, error) {
			return s.Exposure(ctx, c, in.ID, in.Since)
		})
}
