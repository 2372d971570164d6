// Package audit keeps each tenant's log of decisions and changes: the records,
// the hash chain that seals them, and the ways to search and verify it.
package audit

import "time"

// Via names the interface that a request came through.
type Via string

// The interfaces of a server.
const (
	ViaProjectDoor Via = "project-door"
	ViaGlobalDoor  Via = "global-door"
	ViaAPI         Via = "api"
	ViaConsole     Via = "console"
	ViaOAuth       Via = "oauth"
	// ViaShare is a shared folder's own changes, carried in from the disk.
	ViaShare Via = "share"
	// ViaOperator is a command, or the server itself, acting on the store directly.
	ViaOperator Via = "operator"
)

// Actions of the doors. Any other action is named "thing.verb", such as
// "token.revoke" or "document.write".
const (
	ActionCall = "tools/call"
	ActionList = "tools/list"
	// ActionGate is a known credential turned away before any method ran.
	ActionGate = "gate"
)

// Actions of the log itself.
const (
	// actionPrune records that old records were removed. Its Detail is the
	// checkpoint of the last of them.
	actionPrune = "audit.prune"
	// actionDamaged stands in for a pending line that was not a record.
	actionDamaged = "audit.damaged"
)

// Record is one decision or change. It never holds a document's text or a
// secret. Fill it with values as they came: AppendLine bounds and redacts them.
type Record struct {
	// Seq counts from 1 in each tenant, without gaps. The log assigns it.
	Seq  int64     `json:"seq"`
	Time time.Time `json:"time"`

	User string `json:"user"`
	// Token is the public id of the token or OAuth grant, if one was used.
	Token string `json:"token"`
	// Entry names the access-file entry that matched.
	Entry string `json:"entry"`
	Tool  string `json:"tool"`
	// Paths are the documents and folders that the request named: canonical,
	// or as sent if they have no canonical form.
	Paths   []string `json:"paths"`
	Allowed bool     `json:"allowed"`
	// Code is the reason for a denial, or the failure of an allowed call.
	Code string `json:"code"`

	Project string `json:"project"`
	Via     Via    `json:"via,omitempty"`
	Action  string `json:"action,omitempty"`
	// Target is the user, token or project that an administrative action changed.
	Target string `json:"target,omitempty"`
	// Detail is what it was changed to, such as "role=writer".
	Detail string `json:"detail,omitempty"`
	// Address is the client's IP address.
	Address string `json:"address,omitempty"`

	// AccessHash is the content hash of the access file that decided, and
	// AccessFrom the project that holds it, when that is not Project.
	AccessHash string `json:"accessHash,omitempty"`
	AccessFrom string `json:"accessFrom,omitempty"`
	// Policy is the version of the rules that decided.
	Policy string `json:"policy,omitempty"`
	Facts  Facts  `json:"facts,omitzero"`

	// Documents are those that the request read, found or changed.
	Documents []Document `json:"documents,omitempty"`

	// Count, when set, makes this a summary of that many refusals, which came
	// too fast to keep one by one.
	Count int64 `json:"count,omitempty"`
}

// Facts is what the policy knew of a call beyond the record's other fields:
// enough to put the same question to it again.
type Facts struct {
	Profile string `json:"profile,omitempty"`
	OAuth   bool   `json:"oauth,omitzero"`
	// Pin is the project that the credential is pinned to.
	Pin string `json:"pin,omitempty"`
	// Role is the caller's role on the project at the time.
	Role         string   `json:"role,omitempty"`
	AllowedTools []string `json:"allowedTools,omitempty"`
	// Arguments names the argument that each of the record's Paths came from.
	Arguments []string `json:"arguments,omitempty"`
	// InvalidPath says that a path argument had no canonical form.
	InvalidPath bool `json:"invalidPath,omitzero"`
	// ByID says that the call carried a document id.
	ByID bool `json:"byId,omitzero"`
	// ProjectID is the call's projectId argument.
	ProjectID string `json:"projectId,omitempty"`
}

// Use says what a request did with a document.
type Use string

// The uses of a document.
const (
	Read Use = "read"
	// Found means that a search returned its path or lines from it.
	Found   Use = "found"
	Written Use = "written"
	Deleted Use = "deleted"
)

// Document is one version of a document that a request touched.
type Document struct {
	// Project is set only when it differs from the record's.
	Project string `json:"project,omitempty"`
	Path    string `json:"path"`
	Version int64  `json:"version"`
	Use     Use    `json:"use"`
}

// Weight is the number of requests that the record stands for.
func (r *Record) Weight() int64 { return max(r.Count, 1) }
