package io.binlogrelay.server.sql.state;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.sql.eval.Environment;
import io.binlogrelay.server.sql.eval.Evaluator;
import io.binlogrelay.server.sql.eval.Times;
import io.binlogrelay.server.sql.eval.Value;
import io.binlogrelay.server.sql.syntax.Expression;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.sql.syntax.Statement.Assignment;
import io.binlogrelay.server.sql.syntax.Statement.Target;
import java.time.Instant;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The variables as one command of one session sees them. */
public final class Scope implements Environment {
    /** Variables that MySQL renamed. Either name works, whichever the source has. */
    private static final Map<String, String> OTHER_NAME = Map.of(
            "tx_isolation", "transaction_isolation",
            "tx_read_only", "transaction_read_only",
            "log_slave_updates", "log_replica_updates",
            "log_replica_updates", "log_slave_updates");

    private static final Map<String, String> DEFAULT_COLLATIONS = Map.of(
            "binary", "binary",
            "ascii", "ascii_general_ci",
            "latin1", "latin1_swedish_ci",
            "utf8", "utf8_general_ci",
            "utf8mb3", "utf8mb3_general_ci");

    private final GlobalVariables globals;
    private final SessionState session;
    private final Instant now;
    private final Map<String, String> fromSource;
    private final Evaluator evaluator;

    public Scope(GlobalVariables globals, SessionState session, Instant now) {
        this(globals, session, now, Map.of());
    }

    private Scope(GlobalVariables globals, SessionState session, Instant now, Map<String, String> fromSource) {
        this.globals = globals;
        this.session = session;
        this.now = now;
        this.fromSource = fromSource;
        this.evaluator = new Evaluator(this);
    }

    /** With values that the source has just given. Of the relay's own variables they replace only gtid_executed. */
    public Scope with(Map<String, String> sourceValues) {
        Map<String, String> usable = new HashMap<>(sourceValues);
        usable.entrySet().removeIf(variable -> GlobalVariables.isHidden(variable.getKey(), variable.getValue()));
        usable.keySet().removeIf(name -> globals.isOwn(name) && !name.equals(GlobalVariables.GTID_EXECUTED));
        return new Scope(globals, session, now, usable);
    }

    public SessionState session() {
        return session;
    }

    public Evaluator evaluator() {
        return evaluator;
    }

    public SortedSet<String> variableNames() {
        SortedSet<String> names = new TreeSet<>(fromSource.keySet());
        globals.addNamesTo(names);
        return names;
    }

    /** As SHOW VARIABLES gives it; null if there is no such variable. */
    public @Nullable String shown(String name, boolean global) {
        // A relay is read-only. A pass_through account writes to the source, so it is shown the source's value.
        if (name.equals("read_only") && !session.account().passThrough()) {
            return "ON";
        }
        String value = fromSource.get(name);
        if (value == null && !global) {
            value = session.sessionVariables().get(name);
        }
        return value != null ? value : globals.get(name);
    }

    /** The session's value of a variable that every relay has. */
    public String setting(String name) {
        return requireNonNull(shown(name, false));
    }

    @Override
    public @Nullable Value systemVariable(String name, boolean global) {
        String known = knownName(name);
        String shown = shown(known, global);
        return shown == null ? null : VariableTypes.selected(known, shown);
    }

    /** Runs a SET. As in MySQL, every value is worked out before any variable changes, and an error changes none. */
    public void assign(List<Assignment> assignments) {
        Map<String, Value> user = new HashMap<>(session.userVariables());
        Map<String, String> system = new HashMap<>(session.sessionVariables());
        for (Assignment assignment : assignments) {
            Expression expression = assignment.value();
            Value value = expression == null ? null : evaluator.evaluate(expression);
            if (assignment.target() == Target.USER) {
                user.put(assignment.name(), requireNonNull(value));
            } else {
                assignSystem(knownName(assignment.name()), assignment.target(), value, system);
            }
        }
        session.replaceVariables(user, system);
    }

    /** Copies a SET that the source has run. A user variable whose value the relay cannot work out is forgotten. */
    public void follow(List<Assignment> assignments) {
        for (Assignment assignment : assignments) {
            try {
                assign(List.of(assignment));
            } catch (SqlException e) {
                if (assignment.target() == Target.USER) {
                    Map<String, Value> user = new HashMap<>(session.userVariables());
                    user.remove(assignment.name());
                    session.replaceVariables(user, session.sessionVariables());
                }
            }
        }
    }

    /** Whether a session may have its own value of the variable here. */
    public boolean isSettable(String name) {
        return globals.get(knownName(name)) != null && (!globals.isOwn(name) || name.equals("net_write_timeout"));
    }

    private void assignSystem(String name, Target target, @Nullable Value value, Map<String, String> system) {
        String global = globals.get(name);
        if (global == null) {
            throw Evaluator.unknownVariable(name);
        }
        if (target == Target.GLOBAL || !isSettable(name)) {
            throw SqlException.general(
                    1238,
                    "Variable '" + name + "' is a read only variable on a relay; change the config file, or connect to"
                            + " the source");
        }
        String shown = value == null ? global : VariableTypes.assigned(name, global, value);
        system.put(name, shown);
        if (name.equals("character_set_connection")) {
            String collation = shown.equals("utf8mb4")
                    ? Objects.requireNonNullElse(globals.get("default_collation_for_utf8mb4"), "utf8mb4_general_ci")
                    : DEFAULT_COLLATIONS.getOrDefault(shown, "");
            system.put("collation_connection", collation);
        }
    }

    private String knownName(String name) {
        String other = OTHER_NAME.get(name);
        return other != null && globals.get(name) == null && globals.get(other) != null ? other : name;
    }

    @Override
    public Value userVariable(String name) {
        return session.userVariables().getOrDefault(name, Value.NULL);
    }

    @Override
    public long connectionId() {
        return session.connectionId();
    }

    @Override
    public String user() {
        return session.user();
    }

    @Override
    public String host() {
        return session.host();
    }

    @Override
    public @Nullable String database() {
        return session.database();
    }

    @Override
    public Instant now() {
        return now;
    }

    @Override
    public @Nullable ZoneId zone() {
        return Times.zone(setting("time_zone"), setting("system_time_zone"));
    }
}
