package io.binlogrelay.protocol.command;

/** The first byte of a command. */
public final class CommandCode {
    public static final int QUIT = 0x01;
    public static final int INIT_DB = 0x02;
    public static final int QUERY = 0x03;
    public static final int REFRESH = 0x07;
    public static final int STATISTICS = 0x09;
    public static final int PROCESS_KILL = 0x0c;
    public static final int PING = 0x0e;
    public static final int BINLOG_DUMP = 0x12;
    public static final int REGISTER_SLAVE = 0x15;
    public static final int STMT_PREPARE = 0x16;
    public static final int STMT_EXECUTE = 0x17;
    public static final int STMT_SEND_LONG_DATA = 0x18;
    public static final int STMT_CLOSE = 0x19;
    public static final int STMT_RESET = 0x1a;
    public static final int SET_OPTION = 0x1b;
    public static final int STMT_FETCH = 0x1c;
    public static final int BINLOG_DUMP_GTID = 0x1e;
    public static final int RESET_CONNECTION = 0x1f;
    public static final int CLONE = 0x20;

    private CommandCode() {}

    /** Whether the server answers the command, even when it fails. */
    public static boolean isAnswered(int code) {
        return code != QUIT && code != STMT_SEND_LONG_DATA && code != STMT_CLOSE;
    }
}
