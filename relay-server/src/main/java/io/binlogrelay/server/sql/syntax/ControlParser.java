package io.binlogrelay.server.sql.syntax;

import io.binlogrelay.server.config.Secret;
import io.binlogrelay.server.sql.syntax.Tokenizer.Kind;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** KILL, PURGE, FORGET and the control of replication. */
final class ControlParser {
    private static final int MAX_OPTION_CHARS = 255;
    private static final Pattern HOST = Pattern.compile("[\\w.:%-]+");

    private final TokenReader in;
    private final ExpressionParser expressions;

    ControlParser(TokenReader in, ExpressionParser expressions) {
        this.in = in;
        this.expressions = expressions;
    }

    Statement statement() {
        if (in.accept("RELOAD")) {
            in.claim();
            in.expect("CONFIG");
            return new Statement.ReloadConfig();
        }
        if (in.accept("CLONE")) {
            // On the source, CLONE INSTANCE would overwrite the primary. CLONE LOCAL only makes a copy, and may pass
            // through.
            SqlException refusal = SqlException.unsupported(SqlException.NO_CLONE);
            if (!in.at("INSTANCE")) {
                return new Statement.Foreign(refusal.error(), true);
            }
            in.claim();
            throw refusal;
        }
        if (in.accept("START")) {
            if (in.at("TRANSACTION")) {
                throw SqlException.unsupported("A relay has no transactions");
            }
            in.claim();
            return start();
        }
        if (Stream.of("KILL", "PURGE", "FORGET", "STOP", "CHANGE", "RESET", "SHUTDOWN", "RESTART")
                .noneMatch(in::at)) {
            throw unknown();
        }
        in.claim();
        if (in.accept("KILL")) {
            boolean queryOnly = in.accept("QUERY");
            if (!queryOnly) {
                in.accept("CONNECTION");
            }
            return new Statement.Kill(expressions.expression(), queryOnly);
        }
        if (in.accept("PURGE")) {
            return purge();
        }
        if (in.accept("FORGET")) {
            return forget();
        }
        if (in.accept("STOP")) {
            expectReplica();
            threadsAndChannel();
            return new Statement.StopReplica();
        }
        if (in.accept("CHANGE")) {
            return changeSource();
        }
        if (in.accept("RESET")) {
            return reset();
        }
        throw SqlException.unsupported("SQL cannot stop or restart a relay; use its service manager, or SIGTERM");
    }

    static SqlException unknown() {
        return SqlException.unsupported("binlog-relay does not know this statement");
    }

    /** Steps over FOR CHANNEL '', which is the only channel there is. */
    static void defaultChannel(TokenReader in) {
        if (in.accept("FOR")) {
            in.expect("CHANNEL");
            if (!in.string().isEmpty()) {
                throw SqlException.general(3074, "Replica channel does not exist; a relay has only the unnamed one");
            }
        }
    }

    private Statement start() {
        expectReplica();
        if (in.accept("NEW")) {
            in.expect("GENERATION");
            return new Statement.NewGeneration();
        }
        threadsAndChannel();
        return new Statement.StartReplica();
    }

    private void expectReplica() {
        if (!in.accept("REPLICA", "SLAVE")) {
            throw in.expected("REPLICA");
        }
    }

    private void threadsAndChannel() {
        boolean applier = false;
        boolean receiver = false;
        do {
            applier |= in.accept("SQL_THREAD");
            receiver |= in.accept("IO_THREAD", "RELAY_THREAD");
        } while (in.accept(","));
        if (applier && !receiver) {
            throw SqlException.unsupported("A relay applies nothing, so it has no SQL_THREAD; leave that out");
        }
        defaultChannel(in);
    }

    private Statement purge() {
        if (!in.accept("MASTER")) {
            in.expect("BINARY");
        }
        in.expect("LOGS");
        if (in.accept("BEFORE")) {
            return new Statement.PurgeBefore(expressions.expression());
        }
        in.expect("TO");
        return new Statement.PurgeTo(in.string());
    }

    private Statement forget() {
        if (in.accept("GONE")) {
            in.expect("CONSUMERS");
            return new Statement.ForgetConsumers(null, null);
        }
        if (!in.accept("CONSUMER")) {
            throw in.expected("CONSUMER or GONE CONSUMERS");
        }
        return in.at(Kind.NUMBER)
                ? new Statement.ForgetConsumers(in.integer(), null)
                : new Statement.ForgetConsumers(null, in.take(Kind.STRING, "a server id, or a name or uuid in quotes"));
    }

    private Statement reset() {
        if (!in.accept("REPLICA", "SLAVE") || !in.accept("ALL")) {
            throw SqlException.unsupported("The only RESET on a relay is RESET REPLICA ALL, which returns to the source"
                    + " in the config file. PURGE BINARY LOGS removes files; START REPLICA NEW GENERATION accepts a"
                    + " source with another history");
        }
        defaultChannel(in);
        return new Statement.ResetReplicaAll();
    }

    private Statement changeSource() {
        if (!in.accept("MASTER")) {
            in.expect("REPLICATION");
            if (in.accept("FILTER")) {
                throw SqlException.unsupported(
                        "A relay stores the whole binlog, and filters it for each account. Set tables or exclude_tables"
                                + " for the account under [[accounts]] in the config file, and run RELOAD CONFIG. Or run CHANGE REPLICATION FILTER on the replica");
            }
            in.expect("SOURCE");
        }
        in.expect("TO");
        String host = null;
        Integer port = null;
        String user = null;
        Secret password = null;
        do {
            int offset = in.offset();
            String option = in.take(Kind.WORD, "an option").toUpperCase(Locale.ROOT);
            in.expect("=");
            switch (option) {
                case "SOURCE_HOST", "MASTER_HOST" -> host = host();
                case "SOURCE_PORT", "MASTER_PORT" -> port = port();
                case "SOURCE_USER", "MASTER_USER" -> user = optionText(option);
                case "SOURCE_PASSWORD", "MASTER_PASSWORD" -> password = new Secret(optionText(option));
                // The relay always finds its own place, so either value is harmless.
                case "SOURCE_AUTO_POSITION", "MASTER_AUTO_POSITION" -> in.integer();
                default -> throw unsupportedOption(option, offset);
            }
        } while (in.accept(","));
        defaultChannel(in);
        return new Statement.ChangeSource(host, port, user, password);
    }

    private static SqlException unsupportedOption(String option, int offset) {
        // Name the word only if it looks like an option: after a stray quote it may be a piece of the password.
        boolean optionLike = Stream.of("SOURCE_", "MASTER_", "RELAY_", "GET_").anyMatch(option::startsWith);
        return SqlException.unsupported("A relay does not take the option "
                + (optionLike ? SqlException.quote(option) : "at byte " + (offset + 1))
                + ". It takes SOURCE_HOST, SOURCE_PORT, SOURCE_USER and SOURCE_PASSWORD, finds its position itself,"
                + " and has its other settings under [source] in the config file");
    }

    private String host() {
        String host = optionText("SOURCE_HOST");
        if (!HOST.matcher(host).matches()) {
            throw SqlException.general(1210, "SOURCE_HOST must be a host name or an IP address");
        }
        return host;
    }

    private int port() {
        long port = in.integer();
        if (port < 1 || port > 0xffff) {
            throw SqlException.general(1210, "SOURCE_PORT must be from 1 to 65535");
        }
        return (int) port;
    }

    private String optionText(String option) {
        String text = in.string();
        if (text.length() > MAX_OPTION_CHARS) {
            throw SqlException.overLimit("the length of " + option, MAX_OPTION_CHARS);
        }
        return text;
    }
}
