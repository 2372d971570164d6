# shellcheck shell=bash
# Installs the programs that the checks need, where they are missing.

tools=${POSTERN_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/postern-ci}/tools
conda_packages=(golangci-lint=2.12 regal=0.39 nodejs=22 actionlint=1.7 shellcheck=0.11)
npm_packages=(dockerfile-utils@0.16)
export PATH=$tools/bin:$PATH:/usr/sbin

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_debian_packages() {
	local missing=() program
	for program in chromium pgbouncer nginx curl python3; do
		command -v "$program" >/dev/null || missing+=("$program")
	done
	command -v systemd-analyze >/dev/null || missing+=(systemd)
	compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
	if [ ${#missing[@]} -gt 0 ]; then
		as_root apt-get update -qq
		as_root env DEBIAN_FRONTEND=noninteractive \
			apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
	fi
}

install_linters_and_node() {
	local wanted="${conda_packages[*]} ${npm_packages[*]}"
	if [ "$(cat "$tools/installed" 2>/dev/null)" != "$wanted" ]; then
		rm -rf "$tools"
		micromamba create -y -q -p "$tools" -c conda-forge "${conda_packages[@]}"
		npm install --global --prefix "$tools" --ignore-scripts --no-audit --no-fund "${npm_packages[@]}"
		echo "$wanted" >"$tools/installed"
	fi
}

install_tools() {
	install_debian_packages
	install_linters_and_node
	npm ci --prefix testdata/clients --ignore-scripts --no-audit --no-fund
}
