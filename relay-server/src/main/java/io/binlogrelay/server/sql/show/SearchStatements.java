package io.binlogrelay.server.sql.show;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.access.AccessByUser;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.access.TablePattern;
import io.binlogrelay.server.changes.Operation;
import io.binlogrelay.server.history.Moment;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.search.Criteria;
import io.binlogrelay.server.search.Search;
import io.binlogrelay.server.search.Wording;
import io.binlogrelay.server.sql.eval.Times;
import io.binlogrelay.server.sql.eval.Value;
import io.binlogrelay.server.sql.state.Scope;
import io.binlogrelay.server.sql.state.SessionState;
import io.binlogrelay.server.sql.syntax.Expression;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.sql.syntax.Statement;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.status.SyncerStatus;
import io.binlogrelay.server.summary.Pace;
import io.binlogrelay.server.threads.GivingWay;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Answers SHOW BINLOG TRANSACTIONS and SHOW BINLOG TOP, with what the account may see at that moment. Thread-safe. */
public final class SearchStatements {
    private static final Duration MAX_TIME = Duration.ofMinutes(10);
    private static final int WARNING_CODE = 1105;

    private final BiFunction<Criteria, Pace, Search> searches;
    private final AccessByUser access;
    private final Supplier<SyncerStatus> syncer;
    private final InstantSource clock;
    private final SearchQueue queue;

    /** @param threads for searches alone, so that a long one holds up no other kind of work */
    public SearchStatements(
            BiFunction<Criteria, Pace, Search> searches,
            AccessByUser access,
            Supplier<SyncerStatus> syncer,
            InstantSource clock,
            Executor threads) {
        this.syncer = syncer;
        this.searches = searches;
        this.access = access;
        this.clock = clock;
        this.queue = new SearchQueue(threads);
    }

    /** Does not block. A kill ends the result at once, and the work at its next block. */
    public CompletableFuture<Reply> run(Statement.ShowSearch show, Scope scope) {
        SessionState session = scope.session();
        Access allowed = accessOf(session);
        Criteria criteria = criteria(show, scope, allowed.filter());
        Set<Operation> operations = EnumSet.noneOf(Operation.class);
        show.operations().forEach(name -> operations.add(argument("OP", () -> Operation.parse(name))));
        CompletableFuture<@Nullable Void> killed = session.killed();
        Watch watch = new Watch(session, allowed, killed);
        CompletableFuture<SearchResults.Answer> answer = queue.submit(session.user(), () -> {
            watch.check();
            try {
                SearchResults.Answer found = SearchResults.of(
                        show, operations, allowed.filter().restricts(), searches.apply(criteria, watch));
                watch.check();
                return found;
            } catch (IOException e) {
                throw SearchResults.failed(Reason.of(e));
            }
        });
        killed.thenRun(() -> answer.completeExceptionally(interrupted()));
        // Only this step changes the session, which after a kill has gone on to its next command.
        return answer.thenApply(found -> reply(found, session));
    }

    /** The note is not counted among the warnings, so that a count above 0 always means that something is amiss. */
    private Reply reply(SearchResults.Answer found, SessionState session) {
        List<String> warnings = new ArrayList<>(found.warnings());
        if (syncer.get().state() != SyncerState.STREAMING) {
            warnings.add("The relay is not streaming from its source, which may have later transactions;"
                    + " SHOW REPLICA STATUS says why");
        }
        session.setDiagnostics(Stream.concat(
                        warnings.stream().map(text -> diagnostic("Warning", text)),
                        Stream.of(diagnostic("Note", found.howFar())))
                .toList());
        return found.table().reply(warnings.size());
    }

    private static SessionState.Diagnostic diagnostic(String level, String text) {
        return new SessionState.Diagnostic(level, WARNING_CODE, Wording.printable(text));
    }

    private Access accessOf(SessionState session) {
        return ShowStatements.readable(
                access.current(session.user(), session.account().access()));
    }

    private static Criteria criteria(Statement.ShowSearch show, Scope scope, TableFilter allowed) {
        Set<TablePattern> tables = new HashSet<>();
        show.tables().forEach(table -> tables.add(argument("TABLE", () -> TablePattern.parse(table))));
        Instant since = time("SINCE", show.since(), scope);
        Instant until = time("UNTIL", show.until(), scope);
        return argument("UNTIL", () -> new Criteria(tables, since, until, allowed));
    }

    /** What a function such as NOW() gives is in the session's zone. Any other text is read as a command reads it. */
    private static @Nullable Instant time(String clause, @Nullable Expression expression, Scope scope) {
        if (expression == null) {
            return null;
        }
        Value value = scope.evaluator().evaluate(expression);
        if (Times.isInSessionZone(expression)) {
            return Times.instant(value, scope);
        }
        Clock now = Clock.fixed(scope.now(), ZoneId.systemDefault());
        return argument(clause, () -> Moment.parse(Objects.toString(value.text(), ""), now));
    }

    private static <T> T argument(String clause, Supplier<T> parser) {
        try {
            return parser.get();
        } catch (IllegalArgumentException e) {
            throw SqlException.general(1210, "Incorrect arguments to " + clause + ": " + Reason.of(e));
        }
    }

    private static SqlException interrupted() {
        return new SqlException(1317, "70100", "Query execution was interrupted");
    }

    /** Ends a search that must not go on, and lets streams go first. Its time runs from when it is made. For the search's thread. */
    private final class Watch implements Pace {
        private final SessionState session;
        private final Access allowed;
        private final CompletableFuture<@Nullable Void> killed;
        private final Instant deadline = clock.instant().plus(MAX_TIME);
        private final GivingWay givingWay = new GivingWay(System::nanoTime);

        Watch(SessionState session, Access allowed, CompletableFuture<@Nullable Void> killed) {
            this.session = session;
            this.allowed = allowed;
            this.killed = killed;
        }

        @Override
        public void reached(Segment file, long offset) {
            check();
            givingWay.giveWay();
        }

        void check() {
            if (killed.isDone()) {
                throw interrupted();
            }
            Access now = accessOf(session);
            if (!now.equals(allowed) && !now.covers(allowed)) {
                throw SearchResults.failed("a reload has changed this account's tables; run it again");
            }
            if (clock.instant().isAfter(deadline)) {
                throw SqlException.general(
                        3024,
                        "The search has waited and run for " + MAX_TIME.toMinutes()
                                + " minutes, which is the limit. Narrow it, or"
                                + " run it again: the files that it has summarised are then quick");
            }
        }
    }
}
