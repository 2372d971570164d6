package server

import (
	"context"
	"sync"

	"github.com/postern-mcp/postern/server/activity"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/history"
	"github.com/postern-mcp/postern/server/oauth"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/server/review"
	"github.com/postern-mcp/postern/server/search"
	"github.com/postern-mcp/postern/server/signin"
	"github.com/postern-mcp/postern/server/web"
	"github.com/postern-mcp/postern/store"
)

// Services are the operations that every interface shares.
type Services struct {
	Store     *store.Store
	Replica   *replica.Replica
	Policy    *policy.Engine
	Audit     *audit.Log
	Auth      *auth.Service
	Documents *document.Service
	Search    *search.Engine
	History   *history.Service
	Admin     *admin.Service
	Activity  *activity.Service
	Review    *review.Service
	Site      web.Site
	SignIn    *signin.Service
	OAuth     *oauth.Service
}

func newServices(config *Config, st *store.Store, engine *policy.Engine) *Services {
	s := &Services{Store: st, Policy: engine}
	s.Replica = replica.New(st, config.CacheBytes/2)
	s.Audit = audit.NewLog(st, config.Logger)
	s.Auth = auth.New(s.Replica, engine)
	s.Auth.LimitFailures(config.RateLimit)
	s.Search = search.New(st, config.CacheBytes/2)
	s.Replica.Observe(s.Search.Observe)
	s.Documents = document.New(s.Auth, s.Audit)
	s.History = history.New(s.Auth, s.Documents)
	s.Admin = admin.New(s.Auth, s.Documents, s.Audit, config.PublicURL)
	s.Activity = &activity.Service{Auth: s.Auth, Log: s.Audit}
	s.Review = review.New(s.Auth, s.Activity)
	s.Site = web.NewSite(config.PublicURL)
	s.SignIn = signin.New(s.Auth, s.Audit, s.Site, config.OIDC)
	s.OAuth = oauth.New(s.Auth, s.Audit, s.Site, s.SignIn)
	return s
}

// run does the services' background work until ctx ends.
func (s *Services) run(ctx context.Context, background *sync.WaitGroup) {
	background.Go(func() { s.Audit.Run(ctx) })
	context.AfterFunc(ctx, s.Search.Close)
}
