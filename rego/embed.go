// Package rego embeds the authorization rules, so that the program decides
// with exactly the files that a reviewer reads.
package rego

import "embed"

// Rules holds the policy modules, without their tests.
//
//go:embed postern/accounts/accounts.rego postern/action/action.rego postern/call/call.rego
//go:embed postern/documents/documents.rego postern/door/door.rego postern/entry/entry.rego
//go:embed postern/gate/gate.rego postern/paths/paths.rego postern/roles/roles.rego
//go:embed postern/standing/standing.rego postern/tools/tools.rego
var Rules embed.FS
