package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.StoreView;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;

/**
 * Chooses among the failover candidates. The relay stays with its current server, the one whose binlog it is storing,
 * while that answers and takes writes. Otherwise it goes to the one writable candidate; it never promotes anything.
 *
 * <p>The choice depends on the candidates' answers and the store's view alone, and changes nothing.
 */
record SourceSelector(StoreView view) {
    /** Whether the source would be chosen whatever the other candidates say, so that they need not be asked. */
    boolean isClearChoice(Source source) {
        return isCurrent(source) && source.facts().isWritable() && !isRelayBehindUs(source);
    }

    SourceChoice choose(List<Candidate> candidates) {
        List<Source> reached = Candidate.sources(candidates);
        List<Source> writable = distinctWritable(reached);
        Source promoted = writable.size() == 1 ? writable.get(0) : null;
        Source current = reached.stream()
                .filter(this::isCurrent)
                .min(Comparator.comparing(this::isRelayBehindUs)
                        .thenComparing(source -> !source.facts().isWritable()))
                .orElse(null);
        if (current == null) {
            return promoted != null
                    ? new SourceChoice.Follow(promoted, null)
                    : new SourceChoice.Wait(noChoice(candidates, writable.isEmpty()));
        }
        if (current.facts().isWritable() || writable.isEmpty()) {
            return new SourceChoice.Follow(current, null);
        }
        if (promoted == null) {
            return new SourceChoice.Follow(
                    current, "more than one candidate is writable; set read_only on all but one");
        }
        // A lost primary often comes back read-only. Staying with it would look like an idle source.
        GtidGap gap = GtidGap.between(view.executed(), promoted.facts());
        return gap == null
                ? new SourceChoice.Follow(promoted, null)
                : new SourceChoice.Follow(current, promoted.endpoint() + " is writable, but " + gap.reason());
    }

    /** Two addresses may lead to one server, or to two relays of it. Those count once. */
    private static List<Source> distinctWritable(List<Source> reached) {
        Map<UUID, Source> byOrigin = new LinkedHashMap<>();
        reached.stream()
                .filter(source -> source.facts().isWritable())
                .forEach(source -> byOrigin.putIfAbsent(source.facts().newest().uuid(), source));
        return List.copyOf(byOrigin.values());
    }

    private boolean isCurrent(Source source) {
        Generation current = view.current();
        return current != null && source.facts().originOf(current) != null;
    }

    /** A parent relay that has less than this one could only be waited for, while another parent may be ahead. */
    private boolean isRelayBehindUs(Source source) {
        return source.facts().isRelay() && !source.facts().executed().containsAll(view.executed());
    }

    private static SyncFailure noChoice(List<Candidate> candidates, boolean noneWritable) {
        for (Candidate candidate : candidates) {
            // Our own bug may have hidden the writable server, and it must halt the syncer if it recurs.
            if (candidate instanceof Candidate.Failed failed && failed.failure().kind() == SyncFailure.Kind.BUG) {
                return failed.failure();
            }
        }
        String answers = candidates.stream().map(Candidate::describe).collect(Collectors.joining("; "));
        if (!noneWritable) {
            return SyncFailure.unfit("more than one candidate is writable; set read_only on all but one, or choose with"
                    + " CHANGE REPLICATION SOURCE TO. " + answers);
        }
        if (candidates.stream().allMatch(Candidate::takesNoWrites)) {
            return SyncFailure.unfit("no candidate is writable; promote one. " + answers);
        }
        String unknown = "a candidate that the relay cannot ask may still be the primary; mend that first. " + answers;
        for (Candidate candidate : candidates) {
            if (candidate instanceof Candidate.Failed failed && SemiSyncWait.isLockOut(failed.failure())) {
                return SemiSyncWait.reworded(failed.endpoint(), unknown);
            }
        }
        return SyncFailure.unfit(unknown);
    }
}
