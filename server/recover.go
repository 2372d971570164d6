package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/token"
)

// These ask no policy: whoever can open the store could change it anyway. They
// do leave a record.

// RecoverAdmin makes the user an enabled admin of the secret's tenant, who holds
// that token.
func RecoverAdmin(ctx context.Context, st *store.Store, user string, secret token.Secret) error {
	_, err := st.Change(ctx, secret.Scope(), func(c *store.Change) error {
		account, err := c.User(ctx, c.Tenant, user)
		if errors.Is(err, store.ErrNotFound) {
			account, err = store.User{Name: user, Kind: string(policy.Human)}, nil
		}
		if err != nil {
			return err
		}
		if account.Kind != string(policy.Human) {
			return fmt.Errorf("%s is a service account; name a person, or a new user", user)
		}
		account.Disabled = false
		return installAdmin(ctx, c, account, secret, "admin.recover", "recovered admin token")
	})
	return err
}

// Restore loads a backup into an empty store, and records that in each tenant's log.
func Restore(ctx context.Context, st *store.Store, backup io.Reader) (store.BackupInfo, error) {
	return st.Restore(ctx, backup, func(c *store.Change, info store.BackupInfo) {
		c.Audit((&audit.Record{
			Via: audit.ViaOperator, Action: "store.restore", Allowed: true, Detail: "taken=" + info.Taken.Format(time.RFC3339),
		}).AppendLine(nil))
	})
}
