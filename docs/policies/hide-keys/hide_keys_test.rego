package operator_test

import data.operator

test_only_key_files_are_denied[path] if {
	some path, denials in {"tls.key": 1, "deploy/TLS.KEY": 1, "key.md": 0, "a.key.md": 0, "a.key/": 0}
	count(operator.deny) == denials with input.call as {"tool": "doc_read", "paths": {"path": path}}
}
