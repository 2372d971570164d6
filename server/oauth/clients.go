package oauth

import (
	"context"
	"errors"
	"time"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/oauth/registration"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/store"
)

// Client is a registered application.
type Client struct {
	ID           string    `json:"id"`
	Name         string    `json:"name"`
	RedirectURIs []string  `json:"redirectUris"`
	Confidential bool      `json:"confidential"`
	Secret       string    `json:"secret,omitempty" jsonschema:"Shown once, when a confidential client is added."`
	CreatedBy    string    `json:"createdBy,omitempty" jsonschema:"The admin who added it. Absent if it registered itself."`
	CreatedAt    time.Time `json:"createdAt"`
	ExpiresAt    time.Time `json:"expiresAt,omitzero"`
}

// NewClient is what an admin says of an application.
type NewClient struct {
	Name         string   `json:"name"`
	RedirectURIs []string `json:"redirectUris"`
	Confidential bool     `json:"confidential,omitzero" jsonschema:"Give it a secret, which it must then present."`
}

func describeClient(c store.OAuthClient) Client {
	return Client{
		ID: c.ID, Name: c.Name, RedirectURIs: c.RedirectURIs, Confidential: c.SecretHash != "",
		CreatedBy: c.CreatedBy, CreatedAt: c.Created, ExpiresAt: c.Expires,
	}
}

// The actions in the audit log.
const (
	addClient    = "oauth.client_add"
	removeClient = "oauth.client_remove"
)

var manageClients = policy.Action{Verb: policy.ManageOAuthClients}

// Clients lists those that an admin added or someone has consented to.
func (s *Service) Clients(ctx context.Context, caller *auth.Caller) ([]Client, error) {
	if err := s.auth.Require(caller, manageClients); err != nil {
		return nil, err
	}
	stored, err := caller.Tenant.Store().OAuthClients(ctx, caller.Tenant.Name, s.now())
	clients := make([]Client, len(stored))
	for i, client := range stored {
		clients[i] = describeClient(client)
	}
	return clients, err
}

// AddClient registers an application that stays until it is removed.
func (s *Service) AddClient(ctx context.Context, caller *auth.Caller, wanted NewClient) (Client, error) {
	client, clientSecret := s.newClient(registration.CleanName(wanted.Name), wanted.RedirectURIs, wanted.Confidential)
	client.CreatedBy = caller.User
	err := caller.Change(ctx, func(change *replica.Change, caller *auth.Caller) error {
		if err := s.auth.Require(caller, manageClients); err != nil {
			return err
		}
		if client.Name == "" {
			return fault.New(fault.InvalidArgument, "A client needs a name.")
		}
		if err := registration.CheckRedirects(client.RedirectURIs); err != nil {
			return fault.New(fault.InvalidArgument, "The client was not added: %v.", err)
		}
		record := caller.Record(addClient, "")
		record.Target, record.Detail = client.ID, "name="+client.Name
		change.Record(record)
		return change.AddOAuthClient(ctx, change.Tenant, client)
	})
	if err != nil {
		return Client{}, caller.NoteDenial(s.log, addClient, "", err)
	}
	added := describeClient(client)
	added.Secret = clientSecret
	return added, nil
}

// RemoveClient removes an application and revokes its grants.
func (s *Service) RemoveClient(ctx context.Context, caller *auth.Caller, id string) error {
	err := caller.Change(ctx, func(change *replica.Change, caller *auth.Caller) error {
		if err := s.auth.Require(caller, manageClients); err != nil {
			return err
		}
		record := caller.Record(removeClient, "")
		record.Target = id
		change.Record(record)
		err := change.DeleteOAuthClient(ctx, id)
		if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrNotText) {
			return fault.New(fault.NotFound, "There is no client with that id.")
		}
		return err
	})
	return caller.NoteDenial(s.log, removeClient, id, err)
}
