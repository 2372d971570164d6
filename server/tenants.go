package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/token"
)

// FirstAdmin is the user that a tenant starts with.
const FirstAdmin = "admin"

const adminTokenLifetime = 365 * 24 * time.Hour

// CreateTenant adds the secret's scope as a tenant, whose admin holds that
// token. If the name is free, beforeCommit runs last and can still stop it;
// if not, the error is [store.ErrExists].
func CreateTenant(ctx context.Context, st *store.Store, secret token.Secret, beforeCommit func() error) error {
	return st.CreateTenant(ctx, secret.Scope(), func(c *store.Change) error {
		if err := c.CreateProject(ctx, names.SystemProject); err != nil {
			return err
		}
		admin := store.User{Name: FirstAdmin, Kind: string(policy.Human)}
		if err := installAdmin(ctx, c, admin, secret, "tenant.create", "first admin token"); err != nil {
			return err
		}
		return beforeCommit()
	})
}

// installAdmin saves the user as a tenant admin who holds the secret, and records the action.
func installAdmin(ctx context.Context, c *store.Change, user store.User, secret token.Secret, action, label string) error {
	if err := c.PutUser(ctx, user); err != nil {
		return err
	}
	if err := c.PutGrant(ctx, store.Grant{User: user.Name, Role: string(policy.Admin)}); err != nil {
		return err
	}
	issued, err := c.CreateToken(ctx, secret,
		token.Details{Label: label, CreatedBy: user.Name, ExpiresAt: c.Now.Add(adminTokenLifetime)},
		store.Holder{User: user.Name, Profile: string(policy.ProfileAccount)})
	if err != nil {
		return err
	}
	c.Audit((&audit.Record{
		Via: audit.ViaOperator, Action: action, Allowed: true, Target: c.Tenant, Detail: "admin=" + user.Name + " token=" + issued.ID,
	}).AppendLine(nil))
	return nil
}

// setUp creates the default tenant in an empty store. Of replicas that start
// together one does so, and only that one saves a token.
func setUp(ctx context.Context, st *store.Store, config *Config) error {
	if done, err := st.HasTenants(ctx); done || err != nil {
		return err
	}
	secret, err := firstSecret(config.AdminTokenFile)
	if err != nil {
		return err
	}
	file := config.AdminTokenFile
	err = CreateTenant(ctx, st, secret, func() error {
		if file != "" {
			return nil
		}
		// Saved first, since a token that commits unsaved locks everyone out.
		file = filepath.Join(config.DataDir, client.AdminTokenFile)
		return SaveToken(file, secret)
	})
	if errors.Is(err, store.ErrExists) {
		return nil
	}
	if err == nil {
		config.Logger.Info("set up a new store", "tenant", secret.Scope(), "user", FirstAdmin, "token_file", file)
	}
	return err
}

func firstSecret(file string) (token.Secret, error) {
	if file == "" {
		return token.Mint(client.DefaultTenant)
	}
	text, err := client.ReadToken(file)
	if err != nil {
		return token.Secret{}, fmt.Errorf("read --admin-token-file: %w", err)
	}
	secret, err := token.Adopt(text)
	if err == nil && secret.Scope() != client.DefaultTenant {
		err = fmt.Errorf("the first tenant's token starts with vk_%s_", client.DefaultTenant)
	}
	if err != nil {
		return token.Secret{}, fmt.Errorf("--admin-token-file %s: %w", file, err)
	}
	return secret, nil
}

// SaveToken writes a token durably to a file that only its owner can read. An
// earlier file may hold the only way into another store, so it is moved aside.
func SaveToken(file string, secret token.Secret) error {
	err := os.Rename(file, file+time.Now().UTC().Format(".20060102-150405.000"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(secret.Text() + "\n")
	return errors.Join(err, f.Sync(), f.Close())
}
