package auth

import (
	"context"
	"sync/atomic"

	"github.com/postern-mcp/postern/server/policy"
)

// Standing is the policy's answer to who a caller is on one route.
type Standing struct {
	*policy.Standing
	// AccessFrom is the project whose access file was consulted, if any.
	AccessFrom string
}

// Standing asks the policy who the caller is on a door, for a project in lower
// case or "". The answer is remembered until one of its inputs changes.
func (s *Service) Standing(ctx context.Context, c *Caller, door policy.Door, project string) (*Standing, error) {
	inputs := standingInputs{route: policy.Route{Door: door, Project: project}, account: c.account}
	var file *policy.File
	if project != "" {
		found, err := LoadProject(ctx, c.Tenant, project)
		if err != nil {
			return nil, err
		}
		inputs.route.Exists = found != nil
	}
	if door == policy.ProjectDoor && inputs.route.Exists {
		var err error
		if file, inputs.fileFrom, err = s.AccessFile(ctx, c.Tenant, project); err != nil {
			return nil, err
		}
	}
	if file != nil {
		inputs.fileHash = file.Hash
	}
	if standing := c.credential.standings.find(inputs); standing != nil {
		return standing, nil
	}
	standing := &Standing{s.Policy.Who(&c.Caller, inputs.route, file), inputs.fileFrom}
	c.credential.standings.remember(inputs, standing)
	return standing, nil
}

// standingInputs is all that a standing depends on, apart from the credential.
// A changed account is a new value in the cache, so its pointer identifies it.
type standingInputs struct {
	route              policy.Route
	account            *Account
	fileHash, fileFrom string
}

const standingsPerCredential = 8

// standings holds a credential's latest standings, newest first.
type standings struct {
	latest atomic.Pointer[[]rememberedStanding]
}

type rememberedStanding struct {
	inputs   standingInputs
	standing *Standing
}

func (s *standings) all() []rememberedStanding {
	if all := s.latest.Load(); all != nil {
		return *all
	}
	return nil
}

func (s *standings) find(inputs standingInputs) *Standing {
	for _, r := range s.all() {
		if r.inputs == inputs {
			return r.standing
		}
	}
	return nil
}

// remember may lose an entry to a concurrent call, which costs only a repeated query.
func (s *standings) remember(inputs standingInputs, standing *Standing) {
	kept := []rememberedStanding{{inputs, standing}}
	for _, r := range s.all() {
		if r.inputs.route != inputs.route && len(kept) < standingsPerCredential {
			kept = append(kept, r)
		}
	}
	s.latest.Store(&kept)
}
