package operator_test

import data.operator

test_writes_are_denied_during_a_freeze[name] if {
	some name, [tool, now, denials] in {
		"before": ["doc_write", "2030-04-30T23:59:59Z", 0],
		"first second": ["doc_write", "2030-05-01T00:00:00Z", 1],
		"a read": ["doc_read", "2030-05-01T00:00:00Z", 0],
		"after": ["doc_write", "2030-05-02T00:00:00Z", 0],
	}
	request := {"standing": {"writing": {"doc_write": true}}, "call": {"tool": tool}, "time": now}
	freezes := [{"from": "2030-05-01T00:00:00Z", "until": "2030-05-02T00:00:00Z"}]
	count(operator.deny) == denials with input as request with data.operator.freezes as freezes
}
