package auth

import (
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/fault"
)

// NoteDenial logs err if it is the policy's refusal of an action on the tenant, and returns it.
func (c *Caller) NoteDenial(log *audit.Log, action, target string, err error) error {
	if code := fault.CodeOf(err); code == fault.PermissionDenied {
		record := c.Record(action, "")
		record.Target, record.Allowed, record.Code = target, false, string(code)
		_ = log.Note(c.Tenant.Name, record) // the action is refused either way
	}
	return err
}
