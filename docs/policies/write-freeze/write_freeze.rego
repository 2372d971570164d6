# Refuses every write through the doors during the windows in operator/data.yaml.
package operator

deny contains message if {
	input.standing.writing[input.call.tool]
	now := time.parse_rfc3339_ns(input.time)
	some window in data.operator.freezes
	now >= time.parse_rfc3339_ns(window.from)
	now < time.parse_rfc3339_ns(window.until)
	message := sprintf("Writes are frozen until %s. Reading still works.", [window.until])
}
