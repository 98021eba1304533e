# Sourced by the other scripts: moves to the top of the checkout and checks the tools.
cd "$(dirname "${BASH_SOURCE[0]}")/.."

missing() {
    echo "$1 is missing. Install it, on Debian or Ubuntu with: sudo apt-get install $2" >&2
    exit 2
}

jdk=${JAVA_HOME:+$JAVA_HOME/bin/}
jdk_major=$("${jdk}javac" -version 2>&1 | sed -n 's/^javac \([0-9]*\).*/\1/p') || true
[ "${jdk_major:-0}" -ge 17 ] || missing "A JDK of version 17 or later" default-jdk-headless
command -v mvn >/dev/null || missing Maven maven

# run_main CLASS ARGUMENT...: builds the jar, then becomes a main class of it-tests.
run_main() {
    echo "Building the relay ..." >&2
    mvn -B -q -Dmaven.test.skip package >&2
    exec "${jdk}java" -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
        -cp "it-tests/target/classes:$(cat it-tests/target/classpath)" "$@"
}
