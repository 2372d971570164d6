# METADATA
# title: Who is calling
# description: |
#   Sums up what a caller may do on a route. No call's arguments enter here, so
#   the server remembers the result until the grants or the access file change.
# schemas:
#   - input: schema.input
package postern.standing

import data.postern.entry
import data.postern.gate
import data.postern.paths
import data.postern.roles
import data.postern.tools

# METADATA
# description: Becomes `input.standing` for each of the caller's calls.
# entrypoint: true
summary := {
	"gate": gate.decision,
	"door": input.route.door,
	"project": input.route.project,
	"role": gate.role,
	"entry": _ceiling.name,
	"mode": _ceiling.mode,
	"prefixes": _ceiling.paths,
	"scoped": _ceiling.paths != [],
	"opened": paths.opened_by(_ceiling.paths),
	"permitted": {tool.name: true | some tool in _permitted},
	"writing": tools.writing,
	"tools": _usable,
}

# The access file is a ceiling on the project door. The global door ignores it.
default _ceiling := {"name": "", "mode": "none", "paths": []}

_ceiling := {"name": "", "mode": "rw", "paths": []} if {
	input.route.door == "global"
} else := entry.matched if {
	input.route.door == "project"
}

_role_of_mode := {"ro": "reader", "rw": "writer"}

# The gate, the door, the mode and both allow-lists each narrow the tools.
_permitted := [tool |
	gate.decision.allow
	some tool in tools.inventory
	input.route.door in tool.doors
	roles.includes(_role_of_mode[_ceiling.mode], tool.needs)
	_credential_allows(tool.name)
	_server_allows(tool.name)
]

# The file only narrows: whatever it says, a tool needs its role.
_usable := [tool.name |
	some tool in _permitted
	roles.includes(gate.role, tool.needs)
]

_credential_allows(_) if input.caller.credential.allowed_tools == []

_credential_allows(name) if name in input.caller.credential.allowed_tools

_server_allows(_) if input.route.door == "project"

_server_allows(_) if input.server.has_allow_list == false

_server_allows(name) if name in input.server.allow_list
