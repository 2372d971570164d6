package host

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/folder"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/store"
)

const (
	// A share counts as running for leaseTime after each heartbeat, which is held
	// open for beatTime.
	leaseTime = 6 * time.Second
	beatTime  = 2 * time.Second

	maxRulesBytes  = 2 << 20
	maxHolderBytes = 64
)

// mayShare asks for the right to change the access file, because a share's rules
// also say what agents can write.
func (p *Project) mayShare(caller *auth.Caller) error {
	return p.service.auth.Require(caller, policy.Action{Verb: policy.WriteDocument, Project: p.documents.Name, Path: docpath.AccessFile})
}

func (p *Project) changeShare(ctx context.Context, work func(*replica.Change, *auth.Caller) error) error {
	return p.documents.Caller.Change(ctx, func(change *replica.Change, caller *auth.Caller) error {
		if err := p.mayShare(caller); err != nil {
			return err
		}
		if _, err := p.service.Open(ctx, caller, p.documents.Name); err != nil {
			return err
		}
		return work(change, caller)
	})
}

// SetShare ties the project to a folder, unless another folder's share is running.
func (p *Project) SetShare(ctx context.Context, share folder.Share) error {
	rules, err := json.Marshal(share.Rules, json.Deterministic(true))
	switch {
	case err != nil:
		return err
	case len(rules) > maxRulesBytes:
		return fault.New(fault.TooLarge, "The folder's ignore files and left-out paths pass the limit of 2 MiB. Share less of it with --paths.")
	case share.Holder == "" || len(share.Holder) > maxHolderBytes:
		return fault.New(fault.InvalidArgument, "The holder must have 1 to %d characters.", maxHolderBytes)
	}
	return p.changeShare(ctx, func(change *replica.Change, caller *auth.Caller) error {
		old, err := change.Share(ctx, p.tenant(), p.documents.Name)
		switch {
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return err
		case old.Holder != share.Holder && old.RunningUntil.After(change.Now):
			return fault.New(fault.Conflict, "Another folder is being shared as the project %q. Stop that share first.", p.documents.Name)
		case old.Holder != share.Holder || !bytes.Equal(old.Rules, rules):
			change.Record(caller.Record("share.set", p.documents.Name))
		}
		return change.SetShare(ctx, p.documents.Name, store.Share{Holder: share.Holder, Rules: rules, RunningUntil: change.Now.Add(leaseTime)})
	})
}

// Heartbeat notes that the holder's share is running, and returns when the next
// is due. If the caller hangs up before then, its share has stopped.
func (p *Project) Heartbeat(ctx context.Context, holder string) error {
	if err := p.mayShare(p.documents.Caller); err != nil {
		return err
	}
	err := p.store().RenewShare(ctx, p.tenant(), p.documents.Name, holder, time.Now().Add(leaseTime))
	if errors.Is(err, store.ErrNotFound) {
		return fault.New(fault.Conflict, "The project %q is no longer tied to this folder.", p.documents.Name)
	}
	if err != nil {
		return err
	}
	select {
	case <-time.After(beatTime):
		return nil
	case <-p.service.stopping:
		return errStopping
	case <-ctx.Done():
		return p.StopShare(context.WithoutCancel(ctx), holder)
	}
}

// StopShare notes that the holder's share is no longer running.
func (p *Project) StopShare(ctx context.Context, holder string) error {
	return p.changeShare(ctx, func(change *replica.Change, _ *auth.Caller) error {
		return change.StopShare(ctx, p.documents.Name, holder)
	})
}

// DeleteShare unties the project from its folder.
func (p *Project) DeleteShare(ctx context.Context) error {
	return p.changeShare(ctx, func(change *replica.Change, caller *auth.Caller) error {
		change.Record(caller.Record("share.delete", p.documents.Name))
		return change.DeleteShare(ctx, p.documents.Name)
	})
}
