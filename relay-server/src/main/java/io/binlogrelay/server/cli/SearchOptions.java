package io.binlogrelay.server.cli;

import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.access.TablePattern;
import io.binlogrelay.server.history.Moment;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.search.Coverage;
import io.binlogrelay.server.search.Criteria;
import io.binlogrelay.server.summary.Pace;
import io.binlogrelay.storage.segment.StoreView;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** What {@code find} and {@code top} share: which tables and which time, the progress line, and the notes at the end. */
final class SearchOptions {
    /** On lines of their own, since picocli would break a time at any colon. */
    static final String TIMES = "%n'2026-03-01 14:30:00Z', 1h, '10 minutes ago' or%n'2026-03-01 15:30:00+01:00'.";

    @Spec(Spec.Target.MIXEE)
    private CommandSpec spec = CommandSpec.create();

    @Option(
            names = "--table",
            paramLabel = "DB.TABLE",
            description = "Only this table; * stands for any text, as in%n'shop.order_*'. May be repeated.")
    private List<String> tables = new ArrayList<>();

    @Option(
            names = "--since",
            paramLabel = "TIME",
            description = "Only transactions first committed at or after a time, such as" + TIMES)
    private @Nullable String since;

    @Option(names = "--until", paramLabel = "TIME", description = "Only those first committed before a time.")
    private @Nullable String until;

    @Option(names = "--json", description = "Print the result as JSON.")
    private boolean json;

    boolean json() {
        return json;
    }

    Criteria criteria() {
        Clock now = Clock.fixed(Instant.now(), ZoneId.systemDefault());
        Set<TablePattern> patterns = new HashSet<>();
        tables.forEach(table -> patterns.add(parsed("--table", () -> TablePattern.parse(table))));
        Instant from = time("--since", since, now);
        Instant to = time("--until", until, now);
        return parsed("--until", () -> new Criteria(patterns, from, to, TableFilter.NONE));
    }

    <T> T parsed(String option, Supplier<T> parser) {
        try {
            return parser.get();
        } catch (IllegalArgumentException e) {
            throw new ParameterException(spec.commandLine(), option + ": " + Reason.of(e), e);
        }
    }

    void checkRange(String option, long value, long least, long most) {
        if (value < least || value > most) {
            throw new ParameterException(
                    spec.commandLine(),
                    option + (value < least ? ": must be at least " + least : ": must be at most " + most));
        }
    }

    /** It counts the bytes of the whole store, though a search passes over most of them in an instant. */
    static Pace pace(StoreView view, ProgressLine progress) {
        long total = view.sizeBytes();
        return (file, offset) -> progress.advance(file.servedName(), total - file.bytesToStoreEnd() + offset, total);
    }

    /** @param unknownIsListed whether the result shows the transactions that the search cannot see into */
    static List<String> notes(OpenStore store, Coverage coverage, boolean unknownIsListed) {
        List<String> notes = new ArrayList<>();
        store.withNotes(coverage.gaps()).forEach(gap -> notes.add(gap + "."));
        if (coverage.unknown() > 0 && !unknownIsListed) {
            notes.add("The range has %s with %s. Any table may have changed there; 'find --op unknown' lists them."
                    .formatted(Terminal.count(coverage.unknown(), "transaction"), Coverage.UNKNOWN_MEANS));
        }
        return notes;
    }

    record SearchedTo(String file, long position, String time) {}

    static @Nullable SearchedTo searchedTo(Coverage coverage) {
        Coverage.Reach reach = coverage.reach();
        return reach == null
                ? null
                : new SearchedTo(reach.file(), reach.position(), reach.time().toString());
    }

    /** Returns the exit code. */
    int finish(OpenStore store, Coverage coverage) {
        if (!coverage.saved()) {
            spec.commandLine()
                    .getErr()
                    .println("The summary of tables cannot be saved in the data folder, so the next search reads these"
                            + " files again.");
        }
        return coverage.damaged() || store.offline().earlyEnd() != null ? Exit.FAULT : Exit.OK;
    }

    private @Nullable Instant time(String option, @Nullable String text, Clock now) {
        return text == null ? null : parsed(option, () -> Moment.parse(text, now));
    }
}
