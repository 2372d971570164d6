# shellcheck shell=bash
# A throwaway PostgreSQL on loopback, named in POSTERN_TEST_POSTGRES.

# PostgreSQL refuses to run as root.
as_postgres() {
	if [ "$(id -u)" = 0 ]; then (cd / && runuser -u postgres -- "$@"); else "$@"; fi
}

free_port() {
	node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(String(s.address().port)); s.close() })'
}

start_postgres() {
	local port
	port=$(free_port)
	postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
	postgres_data=$(as_postgres mktemp -d /tmp/postern-ci.XXXXXX)
	# Under ICU, a query that forgets byte order returns the wrong rows.
	as_postgres "$postgres_bin/initdb" --no-sync --auth=trust --username=postgres --encoding=UTF8 \
		--locale=C.UTF-8 --locale-provider=icu --icu-locale=en-US -D "$postgres_data" >/dev/null
	as_postgres "$postgres_bin/pg_ctl" start -w -D "$postgres_data" -l "$postgres_data/log" \
		-o "-p $port -k $postgres_data -c listen_addresses=127.0.0.1 -c max_connections=300"
	export POSTERN_TEST_POSTGRES="postgres://postgres@127.0.0.1:$port/postgres?sslmode=disable"
}

stop_postgres() {
	[ -n "${postgres_data:-}" ] || return 0
	as_postgres "$postgres_bin/pg_ctl" stop -s -m immediate -D "$postgres_data" || true
	rm -rf "$postgres_data"
}
