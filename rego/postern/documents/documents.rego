# METADATA
# title: Documents and locks
# description: Holds on every interface. The one write path asks this inside its transaction.
# schemas:
#   - input: schema.input
package postern.documents

import data.postern.paths
import data.postern.roles

# METADATA
# description: The caller's role on the project must include the one needed.
allow if roles.includes(roles.on(input.action.project), needed_role)

# METADATA
# description: |
#   Reading needs reader. Writing and setting a lock need writer. Any change
#   under `_vance`, and clearing a lock, need admin.
needed_role := "reader" if {
	input.action.verb in {"project.read", "document.read"}
} else := "writer" if {
	input.action.verb in {"document.write", "document.lock"}
	_is_ordinary_change
} else := "admin" if {
	input.action.verb in {"document.write", "document.lock"}
}

_is_ordinary_change if {
	is_string(input.action.path)
	not paths.reserved(input.action.path)
	_keeps_locks
}

_keeps_locks if input.action.verb == "document.write"

_keeps_locks if {
	every holder in input.action.locked_for {
		holder in input.action.new_locked_for
	}
}

# METADATA
# description: No door writes under `_vance`, not even for an admin.
deny contains {"code": "reserved_path", "message": "Nothing under _vance/ can be written through MCP."} if {
	input.action.verb == "document.write"
	input.action.via == "door"
	paths.reserved(input.action.path)
}

# METADATA
# description: A lock for AI stops the doors, whatever the role.
deny contains _locked("AI") if {
	input.action.verb == "document.write"
	"AI" in input.action.locked_for
	_through_a_door
}

# METADATA
# description: A lock for USER stops every other interface, whatever the role.
deny contains _locked("USER") if {
	input.action.verb == "document.write"
	"USER" in input.action.locked_for
	not _through_a_door
}

_through_a_door if input.action.via == "door"

_locked(holder) := {
	"code": "document_locked",
	"message": sprintf("The document is locked for %s. A project admin can clear the lock.", [holder]),
}
