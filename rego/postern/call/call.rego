# METADATA
# title: What is being asked
# description: Decides every `tools/list` and `tools/call`. No verdict is ever cached.
# schemas:
#   - input: schema.input
package postern.call

import data.postern.paths

# METADATA
# description: |
#   A call needs a tool that the caller may use, and no reason in `deny` against
#   it. `withheld` only says why a tool is not among the caller's.
# entrypoint: true
decision := {"allow": true} if {
	input.call.tool in input.standing.tools
	is_object(input.call.paths)
	deny == set()
} else := _first(deny | withheld)

# METADATA
# description: "`tools/list` offers the tools that the caller may use, less those that the operator denies outright."
# entrypoint: true
listed := [tool |
	some tool in input.standing.tools
	_objections({"tool": tool, "paths": {}}) == set()
]

# METADATA
# description: |
#   A listing or a search shows a document only if `doc_read`, the call given
#   here, could read it. The caller need not hold that tool itself.
# entrypoint: true
visibility := {"allow": true} if {
	input.standing.tools != []
	deny == set()
} else := _first(deny)

# METADATA
# description: The tool must be within the door, the entry's mode and the allow-lists.
withheld contains {"code": "tool_not_allowed"} if not input.standing.permitted[input.call.tool]

# METADATA
# description: The caller's role must be high enough for the tool.
withheld contains {"code": "permission_denied"} if {
	not input.call.tool in input.standing.tools
	input.standing.permitted[input.call.tool]
}

# METADATA
# description: Without a matching entry the project door offers nothing.
deny contains {"code": "no_access_entry"} if input.standing.mode == "none"

# METADATA
# description: Documents are addressed by path alone, since an id would get around the prefixes.
deny contains {"code": "id_addressing"} if input.call.has_id

# METADATA
# description: A `projectId` argument cannot lead out of the route's project.
deny contains {"code": "project_mismatch"} if lower(input.call.project_id) != input.standing.project

# METADATA
# description: On the global door, every tool but `project_list` must name its project.
deny contains {"code": "invalid_argument"} if {
	input.standing.project == ""
	input.call.tool != "project_list"
}

# METADATA
# description: A path with no canonical form is refused, never interpreted.
deny contains {"code": "invalid_path", "argument": argument} if some argument in input.call.invalid_paths

# METADATA
# description: No door writes under `_vance`, whoever calls. Only the source of a copy is not written.
deny contains {"code": "reserved_path", "argument": argument} if {
	input.standing.writing[input.call.tool]
	some argument, path in input.call.paths
	paths.reserved(path)
	[input.call.tool, argument] != ["doc_copy", "path"]
}

# METADATA
# description: Under an entry with `paths`, a call must name a path.
deny contains {"code": "scope_required"} if {
	input.standing.scoped
	input.call.paths == {}
}

# METADATA
# description: Under an entry with `paths`, no argument may name the whole project.
deny contains {"code": "scope_required"} if {
	input.standing.scoped
	"" in input.call.paths
}

# METADATA
# description: Every path argument, aliases included, must lie within the entry's prefixes.
deny contains {"code": "path_not_allowed", "argument": argument} if {
	input.standing.scoped
	some argument, path in input.call.paths
	not strings.any_prefix_match(path, input.standing.opened.folders)
	not input.standing.opened.names[path]
}

# METADATA
# description: An operator's rules add denials, and can do nothing else.
deny contains {"code": "policy_denied", "message": message} if some message in data.operator.deny

# METADATA
# description: A document that the operator hides from `doc_read` is closed to every other tool.
deny contains {"code": "policy_denied", "message": message} if {
	input.time # The server gives it exactly when there are such rules.
	some path in input.call.paths
	regex.match(`[^/]$`, path)
	some message in _objections({"tool": "doc_read", "paths": {"path": path}})
}

# What the operator's rules would say to another call by the same caller.
_objections(other) := {message | some message in data.operator.deny with input.call as other}

_precedence := {
	"no_access_entry": 1,
	"tool_not_allowed": 2,
	"id_addressing": 3,
	"project_mismatch": 4,
	"invalid_argument": 5,
	"invalid_path": 6,
	"reserved_path": 7,
	"scope_required": 8,
	"path_not_allowed": 9,
	"policy_denied": 10,
	"permission_denied": 11,
}

# Input too malformed to yield a reason is denied as well.
default _first(_) := {"allow": false, "code": "permission_denied"}

_first(reasons) := object.union(first, {"allow": false}) if {
	[_, first] := min([[_precedence[reason.code], reason] | some reason in reasons])
}
