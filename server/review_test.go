package server_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/util"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/review"
	"github.com/postern-mcp/postern/server/secret"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
)

// reviewer is an admin with questions about the project "docs".
type reviewer struct {
	t      *testing.T
	server *servertest.Server
	admin  *servertest.Account
}

func newReviewer(t *testing.T, db storetest.Database, configure ...func(*server.Config)) reviewer {
	s := servertest.Start(t, db, configure...)
	r := reviewer{t, s, s.NewTenant(t)}
	r.admin.AddProject("docs")
	return r
}

func askReview[Out any](r reviewer, route string, body any) Out {
	r.t.Helper()
	out, err := client.Call[Out](r.t.Context(), r.admin.Client, http.MethodPost, "/projects/docs/policy/"+route, body)
	servertest.Must(r.t, err)
	return out
}

func getReview[Out any](r reviewer, route string) Out {
	r.t.Helper()
	out, err := client.Get[Out](r.t.Context(), r.admin.Client, route)
	servertest.Must(r.t, err)
	return out
}

func (r reviewer) same(got, want any) {
	r.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreTypes(time.Time{})); diff != "" {
		r.t.Errorf("(-want +got):\n%s", diff)
	}
}

func (r reviewer) who(path, door string) review.Audience {
	return getReview[review.Audience](r, "/projects/docs/policy/who"+client.Query("path", path, "door", door))
}

func (r reviewer) lastRecord(token string) audit.Record {
	for record, err := range r.server.Audit.Records(r.t.Context(), r.admin.Tenant, audit.Query{Filter: audit.Filter{Token: token}, NewestFirst: true}) {
		servertest.Must(r.t, err)
		return record
	}
	r.t.Fatal("no audit record of", token)
	return audit.Record{}
}

func (r reviewer) explainLast(token string) policy.Explanation {
	return getReview[policy.Explanation](r, "/audit/"+strconv.FormatInt(r.lastRecord(token).Seq, 10)+"/explanation")
}

func (r reviewer) saveAccess(file []byte) error {
	route := client.Path("projects", "docs", "docs", docpath.AccessFile)
	response, err := r.admin.Do(r.t.Context(), http.MethodPut, route, http.Header{"If-Match": {"*"}}, bytes.NewReader(file))
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// oauthGrant stores what a finished consent leaves behind.
func (r reviewer) oauthGrant(user string) *servertest.Account {
	ctx, expires := r.t.Context(), time.Now().Add(time.Hour)
	id, bearer := "grant-"+user, "vo_"+secret.New()
	_, err := r.server.Store.Change(ctx, r.admin.Tenant, func(change *store.Change) error {
		consent := store.Consent{User: user, Project: "docs", ClientID: "client", ClientName: "An editor", Expires: expires}
		if err := change.RedeemOAuthCode(ctx, store.OAuthCode{Grant: id, Consent: consent}); err != nil {
			return err
		}
		return change.AddPair(ctx, r.admin.Tenant, store.TokenPair{Grant: id, AccessHash: secret.Hash(bearer), RefreshHash: id, AccessExpires: expires})
	})
	servertest.Must(r.t, err)
	account := servertest.NewAccount(r.t, r.admin.URL, r.admin.Tenant, bearer)
	account.TokenID = id
	return account
}

const reviewedFile = "{default: deny, access: [{name: spec, users: [bot], mode: rw, paths: [spec/]}, {name: people, oauth: true, mode: ro}]}"

func (r reviewer) withBot() *servertest.Account {
	for path, content := range map[string]string{"spec/a.md": "mango\n", "spec/b.md": "mango\n", "spec/tls.key": "k", "hr/pay.md": "x"} {
		r.admin.Put("docs", path, content)
	}
	r.admin.SetAccess("docs", reviewedFile)
	return r.admin.AddAgent("bot", "docs", "writer")
}

func hideKeys(c *server.Config) { c.Policy = "../docs/policies/hide-keys" }

func TestWhoCountsEveryDoorLockAndOperatorRule(t *testing.T) {
	r := newReviewer(t, storetest.SQLite(t), hideKeys)
	r.withBot()
	r.admin.Issue("bot", "mcp-global", "", "doc_grep_path")
	r.admin.Must(http.MethodDelete, "/tokens/"+r.admin.Issue("bot", "mcp-project", "docs").TokenID, nil)
	r.admin.AddUser("ana", "human")
	r.admin.Grant("ana", "docs", "reader")
	r.oauthGrant("ana")
	r.admin.AddUser("gone", "human")
	r.admin.Grant("gone", "docs", "writer")
	r.admin.Must(http.MethodPut, "/users/gone", map[string]bool{"disabled": true})
	r.admin.Must(http.MethodPut, "/projects/docs/locks/spec/b.md", map[string][]string{"lockedFor": {"AI"}})

	ana := []string{"ana sign-in global r", "ana sign-in api r", "ana oauth project r"}
	for path, want := range map[string][]string{
		"spec/a.md":    append(ana, "bot token project rw", "bot token global r"),
		"/spec//b.md":  append(ana, "bot token project r", "bot token global r"),
		"hr":           append(ana, "bot token global r"),
		"/":            append(ana, "bot token project rw part", "bot token global r"),
		"spec/tls.key": {"ana sign-in api r"},
	} {
		var got []string
		for _, x := range r.who(path, "").Reachers {
			if x.User != "admin" {
				flags := map[bool]string{true: "r"}[x.Read] + map[bool]string{true: "w"}[x.Write] + map[bool]string{true: " part"}[x.Partial]
				got = append(got, fmt.Sprint(x.User, " ", x.Kind, " ", x.Door, " ", flags))
			}
		}
		r.same(got, want)
	}
	first := getReview[review.Audience](r, "/projects/docs/policy/who?path=hr&limit=1")
	r.same([]any{first.Path, len(first.Reachers), first.More}, []any{"hr/", 1, true})
}

func TestExposureListsTheVersionsThatALeakedTokenSaw(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		r := newReviewer(t, db)
		bot := r.withBot()
		door := bot.Door("docs")
		door.Call("doc_read", servertest.Args{"path": "spec/a.md"})
		door.Call("doc_edit", servertest.Args{"path": "spec/a.md", "oldText": "mango", "newText": "pear"})
		door.Call("doc_read_lines", servertest.Args{"path": "spec/a.md"})
		door.Call("doc_grep_path", servertest.Args{"pattern": "mango", "pathPrefix": "spec"})
		door.Call("doc_read", servertest.Args{"path": "hr/pay.md"})
		r.admin.Must(http.MethodDelete, "/tokens/"+bot.TokenID, nil)

		e := getReview[review.Exposure](r, "/tokens/"+bot.TokenID+"/exposure")
		r.same([]any{e.Credential.Status, e.Allowed, e.Denied, e.Addresses}, []any{review.Revoked, int64(4), int64(1), []string{"127.0.0.1"}})
		r.same([]any{len(e.Reach), e.Reach[0].Entry, e.Reach[0].Prefixes}, []any{1, "spec", []string{"spec/"}})
		r.same(e.Listed, []review.Listed{{Project: "docs", Folder: "spec/"}})
		r.same(e.Documents, []review.Touched{
			{Project: "docs", Path: "spec/a.md", Read: []int64{1, 2}, Written: []int64{2}},
			{Project: "docs", Path: "spec/b.md", Found: []int64{1}},
		})

		account := r.admin.Issue("admin", "account", "")
		planted := account.Issue("admin", "mcp-global", "")
		e = getReview[review.Exposure](r, "/tokens/"+account.TokenID+"/exposure")
		r.same([]any{e.TenantRole, len(e.Changes), e.Changes[0].Target}, []any{policy.Admin, 1, planted.TokenID})
	})
}

func TestReplayReportsOnlyVerdictsThatChange(t *testing.T) {
	r := newReviewer(t, storetest.SQLite(t))
	bot := r.withBot()
	for _, path := range []string{"spec/a.md", "spec/a.md", "spec/b.md", "hr/pay.md", "hr/../x", "hr/", "hr/" + strings.Repeat("x", 2000)} {
		bot.Door("docs").Call("doc_read", servertest.Args{"path": path})
	}
	r.same(askReview[review.Replay](r, "replay", review.Proposal{Content: []byte(reviewedFile)}), review.Replay{Calls: 7})

	proposal := review.Proposal{Content: []byte("{default: deny, access: [{name: new, mode: ro, paths: [hr/, spec/b.md]}]}")}
	replay := askReview[review.Replay](r, "replay", proposal)
	var got []string
	for _, f := range replay.Flips {
		got = append(got, fmt.Sprint(f.Paths, f.Allowed, f.Count))
	}
	r.same(got, []string{"[spec/a.md] false 2", "[hr/pay.md] true 1"})

	// The tenant's file governs the project only once its own is gone.
	inherited := func() int64 {
		replay, err := client.Call[review.Replay](t.Context(), r.admin.Client, http.MethodPost, "/projects/_tenant/policy/replay", proposal)
		servertest.Must(t, err)
		return replay.Calls
	}
	r.same(inherited(), int64(0))
	response, err := r.admin.Do(t.Context(), http.MethodDelete, client.Path("projects", "docs", "docs", docpath.AccessFile), http.Header{"If-Match": {"*"}}, nil)
	servertest.Must(t, err)
	servertest.Must(t, response.Body.Close())
	r.same(inherited(), int64(7))
}

// rego.LoadBundle and Eval are what `opa eval --bundle` runs.
func TestRecordsExplainAndAStockOPAAgrees(t *testing.T) {
	r := newReviewer(t, storetest.SQLite(t), hideKeys)
	bot := r.withBot()
	var bundle bytes.Buffer
	servertest.Must(t, r.server.Policy.WriteBundle(&bundle, r.server.Policy.Load("f", []byte(reviewedFile))))
	path := filepath.Join(t.TempDir(), "bundle.tar.gz")
	servertest.Must(t, os.WriteFile(path, bundle.Bytes(), 0o600))
	stock, err := rego.New(rego.LoadBundle(path), rego.Query(`object.get(data.postern.door.decision, "code", "")`)).PrepareForEval(t.Context())
	servertest.Must(t, err)

	for want, args := range map[string]servertest.Args{
		"":                 {"path": "spec/a.md"},
		"path_not_allowed": {"path": "hr/pay.md"},
		"invalid_path":     {"path": "spec/../a"},
		"id_addressing":    {"id": 7},
		"project_mismatch": {"path": "spec/a.md", "projectId": "hr"},
		"scope_required":   {},
		"policy_denied":    {"path": "spec/tls.key"},
	} {
		r.admin.SetAccess("docs", reviewedFile)
		r.same(bot.Door("docs").Call("doc_read", args).Code, want)
		r.admin.SetAccess("docs", "{default: deny, access: []}")
		x := r.explainLast(bot.TokenID)
		results, err := stock.Eval(t.Context(), rego.EvalInput(util.MustUnmarshalJSON(x.Input)))
		servertest.Must(t, err)
		r.same([]any{string(x.Code), x.Entry, results[0].Expressions[0].Value}, []any{want, "spec", want})
	}

	bot.Door("docs").List()
	r.same(r.explainLast(bot.TokenID).Tools, []string{})
	r.admin.AddProject("other")
	bot.Door("other").List()
	r.same(r.explainLast(bot.TokenID).Steps[2], "The gate turns the caller away: the credential is pinned to docs, not other.")
}

func TestExplainUsesRealCredentialsAndGrants(t *testing.T) {
	r := newReviewer(t, storetest.SQLite(t))
	bot := r.withBot()
	r.admin.Grant("bot", "docs", "reader")
	code := func(q review.Question) fault.Code {
		q.Tool, q.Arguments = "doc_write", map[string]string{"path": "/spec/a.md"}
		return askReview[policy.Explanation](r, "explain", q).Code
	}
	r.same(code(review.Question{Token: bot.TokenID}), fault.PermissionDenied)
	r.same(code(review.Question{User: "Bot", Role: policy.Writer}), fault.Code(""))
	r.same(code(review.Question{OAuth: true}), policy.ToolNotAllowed)
	r.same(code(review.Question{Proposal: &review.Proposal{Content: []byte(servertest.OpenToAll)}}), fault.Code(""))
	r.admin.Must(http.MethodDelete, "/tokens/"+bot.TokenID, nil)
	r.same(code(review.Question{Token: bot.TokenID}), fault.Unauthenticated)
}

func TestCheckAgainstAServer(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		r := newReviewer(t, db)
		bot := r.withBot()
		r.admin.AddProject("other")
		foreign := r.admin.AddAgent("ci", "other", "reader")
		proposal := review.Proposal{Content: fmt.Appendf(nil, `default: deny
access:
- {name: foreign, token: %q, mode: ro}
- {name: mine, token: %q, mode: ro, paths: [spec, hr/pay.md, hr/pay.md/, sepc/]}
- {name: people, users: [bot, nobody], mode: ro}
`, foreign.TokenID, bot.TokenID)}
		check := func() (found []string) {
			for _, f := range askReview[policy.Findings](r, "check", proposal) {
				found = append(found, fmt.Sprint(f.Line, " ", f.Check))
			}
			return found
		}
		prefixes := []string{"4 redundant-prefix", "4 empty-prefix", "4 empty-prefix"}
		r.same(check(), append(append([]string{"3 unknown-token"}, prefixes...), "5 unknown-user"))

		r.server.Review.Now = func() time.Time { return time.Now().AddDate(2, 0, 0) }
		r.same(check(), append(append([]string{"3 unknown-token", "4 dead-token"}, prefixes...), "5 unused-entry", "5 unknown-user"))
	})
}

func TestOnlyAProjectsAdminsReviewIt(t *testing.T) {
	r := newReviewer(t, storetest.SQLite(t))
	bot := r.withBot()
	bot.Door("docs").List()
	listing := r.lastRecord(bot.TokenID).Seq
	r.admin.AddProject("other")
	r.admin.AddUser("ana", "human")
	r.admin.Grant("ana", "other", "admin")
	ana := r.admin.Issue("ana", "account", "")
	proposal := review.Proposal{Content: []byte(reviewedFile)}
	for role, allowed := range map[string]bool{"writer": false, "admin": true} {
		r.admin.Grant("ana", "docs", role)
		for route, body := range map[string]any{
			"/projects/docs/policy/check": proposal, "/projects/docs/policy/diff": proposal, "/projects/docs/policy/replay": proposal,
			"/projects/docs/policy/explain": review.Question{}, "/projects/docs/policy/who": nil, "/tokens/" + bot.TokenID + "/exposure": nil,
			fmt.Sprintf("/audit/%d/explanation", listing): nil,
		} {
			method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == nil]
			if _, err := client.Call[any](t.Context(), ana.Client, method, route, body); (err == nil) != allowed {
				t.Errorf("%s as %s: %v", route, role, err)
			}
			r.same(fault.CodeOf(bot.Send(t.Context(), method, route, body)), fault.PermissionDenied)
		}
	}
}
