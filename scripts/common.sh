# Sourced by the other scripts: moves to the top of the checkout, and gets what they need.
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Debian keeps haproxy and mariadbd there, outside an ordinary user's PATH.
export PATH=$PATH:/usr/sbin
jdk=${JAVA_HOME:+$JAVA_HOME/bin/}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/binlog-relay

# What each kind of run needs, as PACKAGE:SIGN. The package is Debian's, and it is not needed if the sign is there: a
# program, a C header, or a function of this file that succeeds. Commas separate signs of which one is enough.
needs_build=(default-jdk-headless:has_jdk maven:mvn)
needs_servers=(procps:ps)
needs_bench=(gcc:gcc libssl-dev:openssl/ssl.h zlib1g-dev:zlib.h libzstd-dev:zstd.h age:age-keygen)
needs_unit=(age:age-keygen zstd:zstd)
needs_tests=(
    "${needs_bench[@]}"
    "${needs_unit[@]}"
    rsync:rsync
    openssl:openssl
    haproxy:haproxy
    mariadb-server-core:mariadbd
    chromium:chromium,chromium-browser,google-chrome
    prometheus:promtool
    prometheus-mysqld-exporter:prometheus-mysqld-exporter
)
needs_soak=(percona-toolkit:pt-slave-find nodejs:node npm:npm)

fail() {
    printf '%s\n' "$@" >&2
    exit 2
}

has_jdk() {
    local major
    major=$("${jdk}javac" -version 2>&1 | sed -n 's/^javac \([0-9]*\).*/\1/p') || true
    [ "${major:-0}" -ge 17 ]
}

has_any() {
    local sign
    for sign in ${1//,/ }; do
        case $sign in
        has_*) "$sign" ;;
        *.h) gcc -E -include "$sign" - </dev/null &>/dev/null ;;
        *) command -v "$sign" >/dev/null ;;
        esac && return
    done
    return 1
}

absent_packages() {
    local kind entries entry
    for kind in "$@"; do
        entries="needs_${kind}[@]"
        for entry in "${!entries}"; do
            has_any "${entry#*:}" || echo "${entry%%:*}"
        done
    done | sort -u | paste -sd' ' -
}

# Maven and the fixture fetch these when they first need them.
say_downloads() {
    echo "  Maven: the build's libraries, into its local repository, unless they are there"
    if [[ " $* " == *" servers "* ]]; then
        echo "  conda-forge: the versions of MySQL and SeaweedFS that are run, into $cache, unless they are there"
    fi
    if [[ " $* " == *" soak "* ]]; then
        echo "  Maven and npm: Flink CDC into Maven's repository and zongji into $cache, unless they are there"
    fi
}

install_packages() {
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    local by_hand="Install these yourself, or set BINLOG_RELAY_INSTALL=no to go on without them: $*"
    command -v apt-get >/dev/null || fail "This machine has no apt-get. $by_hand"
    if [ "$(id -u)" != 0 ]; then
        command -v sudo >/dev/null || fail "Installing needs root or sudo. $by_hand"
        as_root=(sudo "${as_root[@]}")
    fi
    { "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -qq -y --no-remove --no-install-recommends "$@"; } >&2 ||
        fail "apt-get failed. $by_hand"
}

# need KIND...: says what the run will install, and then installs Debian's part. A KIND names one of the lists above.
need() {
    local absent
    if [[ " $* " == *" servers "* ]] && [ -z "${MYSQL_HOME:-}" ] && ! has_any micromamba,mamba,conda,docker; then
        fail "MySQL comes from conda-forge, and this machine has no installer for that. Nothing was installed." \
            "Put micromamba, mamba or conda on the PATH, or see docs/testing.md for the other ways."
    fi
    absent=$(absent_packages build "$@")
    {
        echo "This run installs:"
        if [ -n "$absent" ] && [ "${BINLOG_RELAY_INSTALL:-}" = no ]; then
            echo "  Debian: nothing, since BINLOG_RELAY_INSTALL is no. These are missing: $absent"
            absent=
        elif [ -n "$absent" ]; then
            echo "  Debian, with apt-get as root: $absent"
            case $absent in *haproxy* | *prometheus*)
                echo "    Debian starts HAProxy and Prometheus's programs as services. The tests do not use those; you may disable them."
                ;;
            esac
        fi
        say_downloads "$@"
    } >&2
    # shellcheck disable=SC2086 # A list of words.
    [ -z "$absent" ] || install_packages $absent
    has_jdk || fail "${jdk}javac is missing or older than 17. Set JAVA_HOME to a JDK of version 17 or later."
    has_any mvn || fail "Maven is missing. Install it, so that mvn is on the PATH."
}

asks_for_help() {
    [[ " $* " == *" --help "* || " $* " == *" -h "* ]]
}

# run_main CLASS ARGUMENT...: builds the jar, then becomes a main class of it-tests.
run_main() {
    echo "Building the relay ..." >&2
    mvn -B -q -Dmaven.test.skip package >&2
    exec "${jdk}java" -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
        -cp "it-tests/target/classes:$(cat it-tests/target/classpath)" "$@"
}

# run_its CLASSES FORKS MAVEN_OPTION...: builds the jar, and runs those integration tests, FORKS classes at once.
run_its() {
    local classes=$1 forks=$2
    shift 2
    mvn -B -q -Dmaven.test.skip -pl relay-server -am package "$@"
    mvn -B -pl it-tests verify -Dit.test="$classes" -Dit.forks="$forks" -Dit.without=nothing "$@"
}
