package io.binlogrelay.server.cli;

/** The exit codes of every command. */
final class Exit {
    static final int OK = 0;
    static final int FAULT = 1;
    static final int BAD_USAGE = 2;
    /** As the JVM's own with -XX:+ExitOnOutOfMemoryError. */
    static final int OUT_OF_MEMORY = 3;

    private Exit() {}
}
