//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
)

const modelTokens = 12

// modelState is one document and the tokens that may use it.
type modelState struct {
	content string
	revoked [modelTokens]bool
}

type modelRequest struct {
	verb  string
	token int
	// A write replaces from with to.
	from, to string
}

var documentModel = porcupine.Model{
	Init: func() any { return modelState{content: "start"} },
	Step: func(before, input, output any) (bool, any) {
		state, _ := before.(modelState)
		request, _ := input.(modelRequest)
		want := "ok"
		switch {
		case request.verb == "revoke":
			state.revoked[request.token] = true
		case state.revoked[request.token]:
			want = "refused"
		case request.verb == "read":
			want = state.content
		case request.from != state.content:
			want = "conflict"
		default:
			state.content = request.to
		}
		return output == want, state
	},
}

func (r modelRequest) send(t *testing.T, replica running, agent *servertest.Account) (string, error) {
	t.Helper()
	if r.verb == "revoke" {
		return "ok", replica.admin.Send(t.Context(), http.MethodDelete, client.Path("tokens", agent.TokenID), nil)
	}
	tool, arguments := "doc_read", args{"path": "a.md"}
	if r.verb == "write" {
		tool, arguments = "doc_write", args{"path": "a.md", "content": r.to, "expectedContentHash": store.Hash([]byte(r.from))}
	}
	answer, err := replica.door(agent).Try(tool, arguments)
	switch {
	case answer.Status == http.StatusUnauthorized || answer.Code == "unauthenticated":
		return "refused", err
	case !answer.OK():
		return answer.Code, err
	case r.verb == "read":
		return answer.Body, err
	}
	return "ok", err
}

func TestReadsWritesAndRevocationsAreLinearizable(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		const clients, requests = 6, 250
		replicas := serveReplicas(t, db, 3)
		agents := []*servertest.Account{replicas[0].openProject()}
		for len(agents) < modelTokens {
			agents = append(agents, replicas[0].admin.Issue("bot", "mcp-project", "p"))
		}
		replicas[0].admin.Put("p", "a.md", "start")

		var clock atomic.Int64
		histories := make([][]porcupine.Operation, clients)
		inParallel(t, clients, func(id int) error {
			random, seen := rand.New(rand.NewPCG(1, uint64(id))), "start"
			for n := range requests {
				// Everyone uses the token that is about to be revoked, or the next.
				turn := n * (modelTokens - 1) / requests
				request := modelRequest{verb: "read", token: turn + random.IntN(2)}
				if chance := random.IntN(100); chance < 1 {
					request = modelRequest{verb: "revoke", token: turn}
				} else if chance < 40 {
					request.verb, request.from, request.to = "write", seen, fmt.Sprint(id, "-", n)
				}
				call := clock.Add(1)
				output, err := request.send(t, replicas[random.IntN(len(replicas))], agents[request.token])
				if err != nil {
					return err
				}
				histories[id] = append(histories[id], porcupine.Operation{ClientId: id, Input: request, Call: call, Output: output, Return: clock.Add(1)})
				if request.verb == "read" && output != "refused" {
					seen = output
				}
			}
			return nil
		})

		history := slices.Concat(histories...)
		for _, outcome := range []string{"ok", "conflict", "refused"} {
			if !slices.ContainsFunc(history, func(o porcupine.Operation) bool { return o.Output == outcome }) {
				t.Errorf("no request ended in %q, so the history proves little", outcome)
			}
		}
		if result := porcupine.CheckOperationsTimeout(documentModel, history, time.Minute); result != porcupine.Ok {
			t.Errorf("the history of %d requests is %s", len(history), result)
		}
	})
}
