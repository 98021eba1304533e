package io.binlogrelay.server.archive.follow;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.ledger.Lineage;
import io.binlogrelay.storage.segment.StoreView;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Decides from the histories in the bucket where a store that follows it goes on when its generation ends. Relays may have
 * failed over at different places, so the store makes its own handover, as a relay with a source does.
 *
 * @param at the index in the history of the generation that has the store's newest file; -1 if it has none
 * @param next the generation to go on in; null if the history ends in the store's
 */
record Succession(ArchivedHistory history, int at, @Nullable ArchivedGeneration next) {

    static Succession of(ArchivedHistory history, StoreView view, Lineage own) {
        GtidSet executed = view.executed();
        KeyName active = KeyName.of(view.active().name());
        List<ArchivedGeneration> generations = history.generations();
        int at = -1;
        ArchivedGeneration next = null;
        for (int i = 0; i < generations.size(); i++) {
            ArchivedGeneration each = generations.get(i);
            boolean reached = each.breaks() == own.breaks()
                    && executed.containsAll(each.manifest().inherited());
            if (reached && each.origin().equals(own.origin())) {
                // After a failback a history has the origin twice.
                at = at < 0 || !active.isBefore(each.runs().get(0).first()) ? i : at;
            } else if ((reached && at < 0) || (next == null && each.breaks() > own.breaks())) {
                next = each;
            }
        }
        return new Succession(
                history, at, at < 0 ? next : at + 1 < generations.size() ? generations.get(at + 1) : null);
    }

    /** Null if the history lacks the store's generation. */
    @Nullable
    ArchivedGeneration current() {
        return at < 0 ? null : history.generations().get(at);
    }

    /** Whether all that is left of the history comes after transactions which the store lacks. */
    boolean beginsBeyondStore(Lineage own) {
        return at < 0 && next == null && history.newest().breaks() == own.breaks();
    }

    /** The run that has the file; null if the history ends before it, or begins after it. */
    @Nullable
    FileRun runOf(String file) {
        ArchivedGeneration current = current();
        return current == null
                ? null
                : current.runs().stream()
                        .filter(run -> run.includes(KeyName.of(file)))
                        .findFirst()
                        .orElse(null);
    }

    /** Where the history has the file end; the largest number if it does not say. */
    long limitOf(String file) {
        FileRun run = runOf(file);
        return run != null && file.equals(run.lastFile()) && run.lastSize() > 0 ? run.lastSize() : Long.MAX_VALUE;
    }

    /** Whether the store has yet to get to where the history leaves its generation. */
    boolean isAhead(Position end) {
        ArchivedGeneration current = current();
        if (current == null) {
            return false;
        }
        FileRun last = current.lastRun();
        if (end.file().equals(last.lastFile())) {
            return end.offset() < last.lastSize();
        }
        return runOf(end.file()) != null
                || KeyName.of(end.file()).isBefore(current.runs().get(0).first());
    }

    /** Whether the store ends exactly where the history leaves its generation. */
    boolean endsAt(Position end) {
        ArchivedGeneration current = current();
        return current != null
                && end.file().equals(current.lastRun().lastFile())
                && end.offset() == current.lastRun().lastSize();
    }
}
