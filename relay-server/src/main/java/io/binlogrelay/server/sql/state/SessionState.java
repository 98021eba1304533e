package io.binlogrelay.server.sql.state;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.sql.eval.Value;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.status.SessionStatus;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What one connection has set, and who it is. Not thread-safe. */
public final class SessionState {
    private static final int MAX_VARIABLES = 256;
    private static final int MAX_VARIABLE_CHARS = 64 * 1024;
    private static final int MAX_DATABASE_CHARS = 64;
    /** A map's entry, and the headers of its name and value. */
    private static final int HEAP_BYTES_PER_VARIABLE = 150;

    /** A row of SHOW WARNINGS. */
    public record Diagnostic(String level, int code, String message) {}

    private final long connectionId;
    private final Account account;
    private final String host;
    private final Map<String, String> status;
    private Map<String, Value> userVariables = Map.of();
    private Map<String, String> sessionVariables = Map.of();
    private List<Diagnostic> diagnostics = List.of();
    private @Nullable String database;
    private volatile CompletableFuture<@Nullable Void> killed = new CompletableFuture<>();

    /** @param status this connection's own rows of SHOW SESSION STATUS */
    public SessionState(
            long connectionId, Account account, String host, Map<String, String> status, @Nullable String database) {
        this.database = database;
        this.connectionId = connectionId;
        this.account = account;
        this.host = host;
        this.status = status;
    }

    public long connectionId() {
        return connectionId;
    }

    public Account account() {
        return account;
    }

    public String user() {
        return account.login().user();
    }

    public String host() {
        return host;
    }

    public Map<String, String> status() {
        return status;
    }

    /** Admins see and kill every session; others only those of their own account. */
    public boolean mayManage(SessionStatus session) {
        return account.admin() || user().equals(session.user());
    }

    public @Nullable String database() {
        return database;
    }

    public void use(String name) {
        if (name.isEmpty() || name.length() > MAX_DATABASE_CHARS) {
            throw new SqlException(1102, "42000", "Incorrect database name " + SqlException.quote(name));
        }
        database = name;
    }

    /** A kill that came before this is forgotten. */
    public void beginCommand() {
        killed = new CompletableFuture<>();
    }

    /** Complete once the running command is to end. For any thread. */
    public CompletableFuture<@Nullable Void> killed() {
        return killed;
    }

    public List<Diagnostic> diagnostics() {
        return diagnostics;
    }

    public void setDiagnostics(List<Diagnostic> diagnostics) {
        this.diagnostics = diagnostics;
    }

    /** Gives the statement one warning or note, and returns the OK that says so. */
    public Reply okWith(String level, int code, String message) {
        diagnostics = List.of(new Diagnostic(level, code, message));
        return new Reply.Ok("", 1);
    }

    public Map<String, Value> userVariables() {
        return userVariables;
    }

    /** As SHOW VARIABLES gives them. */
    public Map<String, String> sessionVariables() {
        return sessionVariables;
    }

    public long variablesHeapBytes() {
        return (long) HEAP_BYTES_PER_VARIABLE * (userVariables.size() + sessionVariables.size())
                + Character.BYTES * (chars(userVariables, Value::string) + chars(sessionVariables, text -> text));
    }

    /** Takes over both maps, or neither if they are too large. */
    void replaceVariables(Map<String, Value> user, Map<String, String> session) {
        if (user.size() + session.size() > MAX_VARIABLES) {
            throw SqlException.overLimit("a session's variables", MAX_VARIABLES);
        }
        if (chars(user, Value::string) + chars(session, text -> text) > MAX_VARIABLE_CHARS) {
            throw SqlException.overLimit("characters in a session's variables", MAX_VARIABLE_CHARS);
        }
        userVariables = user;
        sessionVariables = session;
    }

    public void reset() {
        userVariables = Map.of();
        sessionVariables = Map.of();
        diagnostics = List.of();
    }

    private static <T> long chars(Map<String, T> variables, Function<T, String> text) {
        long chars = 0;
        for (Map.Entry<String, T> variable : variables.entrySet()) {
            chars +=
                    variable.getKey().length() + text.apply(variable.getValue()).length();
        }
        return chars;
    }
}
