# METADATA
# title: The matching entry
# description: |
#   Picks the caller's entry of `data.access`, the compiled mcp-access.yaml. A
#   missing or defective file has no data, so it matches nobody.
# schemas:
#   - input: schema.input
#   - data.access: schema.data.access
package postern.entry

# METADATA
# description: The first entry whose filters all match decides. Later ones are never consulted.
# entrypoint: true
position := min({candidate |
	some candidate in _candidates
	count(failed_filters(data.access.entries[candidate])) == 0
})

# METADATA
# description: The entry at that position.
matched := data.access.entries[position]

# METADATA
# description: The filters of an entry that turn this caller away.
failed_filters(item) := {name |
	some name in ["token", "oauth", "users"]
	name in object.keys(item)
	not _passes(name, item)
}

# An OAuth grant never matches `token`, whatever its id.
_passes("token", item) if {
	item.token == input.caller.credential.id
	input.caller.credential.oauth == false
}

_passes("oauth", item) if item.oauth == input.caller.credential.oauth

_passes("users", item) if item.users == []

_passes("users", item) if input.caller.user in item.users

# The compiler's index only saves time: each candidate still has to pass its filters.
_candidates contains candidate if some candidate in data.access.by_token[input.caller.credential.id]

_candidates contains candidate if some candidate in data.access.by_user[input.caller.user]

_candidates contains candidate if some candidate in data.access.open
