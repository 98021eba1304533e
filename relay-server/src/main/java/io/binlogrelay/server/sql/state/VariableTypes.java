package io.binlogrelay.server.sql.state;

import io.binlogrelay.protocol.packet.Reply.ColumnType;
import io.binlogrelay.server.sql.eval.Value;
import io.binlogrelay.server.sql.syntax.SqlException;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;

/** The type of a system variable, which the relay has to tell from the text that SHOW VARIABLES gave for it. */
final class VariableTypes {
    private static final Pattern INTEGER = Pattern.compile("-?\\d{1,20}");
    private static final Pattern DECIMAL = Pattern.compile("\\d{1,20}\\.\\d{1,20}");
    private static final long MAX_TIMEOUT_SECONDS = 31_536_000;

    /** These have ON or OFF among other choices, so a SELECT gives the word where it gives 1 or 0 for a switch. */
    private static final Set<String> ENUMERATIONS = Set.of(
            "delay_key_write",
            "enforce_gtid_consistency",
            "event_scheduler",
            "gtid_mode",
            "innodb_doublewrite",
            "myisam_recover_options",
            "query_cache_type",
            "replica_skip_errors",
            "session_track_gtids",
            "session_track_transaction_info",
            "slave_skip_errors");

    private VariableTypes() {}

    /** What a SELECT of the variable gives. */
    static Value selected(String name, String shown) {
        if (isSwitch(name, shown)) {
            return Value.of(shown.equals("ON"));
        }
        if (INTEGER.matcher(shown).matches()) {
            return new Value(shown, shown.startsWith("-") ? ColumnType.INTEGER : ColumnType.UNSIGNED_INTEGER);
        }
        if (DECIMAL.matcher(shown).matches()) {
            return new Value(shown, ColumnType.DECIMAL);
        }
        return shown.isEmpty() && name.equals("character_set_results") ? Value.NULL : Value.of(shown);
    }

    /** Checks a new value against the type of the global one, and returns it as SHOW VARIABLES would give it. */
    static String assigned(String name, String global, Value value) {
        if (value.isNull() && !name.equals("character_set_results")) {
            throw wrongValue(name);
        }
        if (isSwitch(name, global)) {
            return switch (value.string().toUpperCase(Locale.ROOT)) {
                case "1", "ON" -> "ON";
                case "0", "OFF" -> "OFF";
                default -> throw wrongValue(name);
            };
        }
        if (!INTEGER.matcher(global).matches()) {
            return value.string();
        }
        if (!value.isNumber() || !INTEGER.matcher(value.string()).matches()) {
            throw new SqlException(1232, "42000", "Incorrect argument type to variable '" + name + "'");
        }
        if (name.equals("net_write_timeout") || name.equals("wait_timeout")) {
            return Long.toString((long)
                    Math.max(1, Math.min(MAX_TIMEOUT_SECONDS, value.number().doubleValue())));
        }
        return value.string();
    }

    private static boolean isSwitch(String name, String shown) {
        return (shown.equals("ON") || shown.equals("OFF")) && !ENUMERATIONS.contains(name);
    }

    private static SqlException wrongValue(String name) {
        return new SqlException(1231, "42000", "Variable '" + name + "' can't be set to that value");
    }
}
