package io.binlogrelay.server.archive.follow;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.format.ArchiveTip;
import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.format.MismatchException;
import io.binlogrelay.server.archive.object.Trailer;
import io.binlogrelay.storage.segment.Manifest;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Which histories an empty store adopts. It is made by a pure function.
 *
 * @param start what it lists: {@code end}, with the relay's own earlier files before that if they lead into it
 * @param end the one that has all transactions, and that it follows from then on
 */
record HistoryChoice(ArchiveTip start, ArchiveTip end) {
    private static final int MAX_SET_CHARS = 200;

    /**
     * Among those with the most breaks, one whose GTIDs include all the others'.
     *
     * @param tips not empty
     * @param wanted the server_id that the config names; null if it names none
     */
    static HistoryChoice of(List<ArchiveTip> tips, @Nullable Long wanted, long ownServerId) throws MismatchException {
        ArchiveTip end = furthest(tips, wanted, ownServerId);
        // The relay's own may reach further back, and is about to be replaced by whatever the store lists.
        ArchiveTip own = tips.stream()
                .filter(tip -> wanted == null && tip.history().serverId() == ownServerId)
                .findFirst()
                .orElse(end);
        return new HistoryChoice(own.equals(end) ? end : joined(own, end), end);
    }

    /** The own history up to its tip, and the other from there; only the other if the two do not meet. */
    private static ArchiveTip joined(ArchiveTip own, ArchiveTip other) {
        List<ArchivedGeneration> theirs = other.history().generations();
        KeyName ownEnd = KeyName.of(own.trailer().file());
        for (int at = other.generation(); at >= 0; at--) {
            List<FileRun> runs = theirs.get(at).runs();
            int lastRun = at == other.generation() ? runs.indexOf(other.run()) : runs.size() - 1;
            for (int i = lastRun;
                    i >= 0 && theirs.get(at).origin().equals(own.inGeneration().origin());
                    i--) {
                FileRun run = runs.get(i);
                if (run.first().base().equals(ownEnd.base())
                        && !ownEnd.isBefore(run.first())
                        && run.lastNumber() >= own.run().first().number()
                        && isSameVisit(own, theirs.subList(at, theirs.size()), run)) {
                    return joined(own, other, at, i);
                }
            }
        }
        return other;
    }

    /**
     * After failovers back and forth, the other history may have been in the same file of the same source at another time. If that
     * was earlier, its next generation repeats transactions of the own history, and clients would get those twice. If it was later,
     * the generations that the join leaves out may hold transactions that no other file has. The own history must
     * have those. If the join cuts off its end, only what its last generation inherited is sure to remain.
     *
     * @param theirs from the generation in which they would meet
     * @param run the run of that generation in which they would meet
     */
    private static boolean isSameVisit(ArchiveTip own, List<ArchivedGeneration> theirs, FileRun run) {
        GtidSet inherited = own.inGeneration().manifest().inherited();
        Manifest next = theirs.size() < 2 ? null : theirs.get(1).manifest();
        boolean repeats = next != null && next.continuous() && !next.inherited().containsAll(inherited);
        GtidSet kept = endsBefore(run, own.trailer()) ? inherited : own.executed();
        return !repeats && kept.containsAll(theirs.get(0).manifest().inherited());
    }

    private static boolean endsBefore(FileRun run, Trailer tip) {
        return tip.file().equals(run.lastFile())
                ? run.lastSize() < tip.end()
                : run.lastNumber() < KeyName.of(tip.file()).number();
    }

    /** @param at the other's generation in which they meet, and {@code run} its run */
    private static ArchiveTip joined(ArchiveTip own, ArchiveTip other, int at, int run) {
        List<ArchivedGeneration> theirs = other.history().generations();
        List<FileRun> theirRuns = theirs.get(at).runs();
        ArchivedGeneration shared = own.inGeneration();
        FileRun meeting = new FileRun(
                own.run().firstFile(),
                theirRuns.get(run).lastFile(),
                theirRuns.get(run).lastSize());
        List<FileRun> runs =
                new ArrayList<>(shared.runs().subList(0, shared.runs().indexOf(own.run())));
        runs.add(meeting);
        runs.addAll(theirRuns.subList(run + 1, theirRuns.size()));
        List<ArchivedGeneration> generations =
                new ArrayList<>(own.history().generations().subList(0, own.generation()));
        generations.add(shared.withRuns(runs));
        int shift = shared.number() - theirs.get(at).number();
        for (ArchivedGeneration later : theirs.subList(at + 1, theirs.size())) {
            generations.add(new ArchivedGeneration(
                    later.number() + shift,
                    later.origin(),
                    later.breaks(),
                    later.properties(),
                    later.variables(),
                    later.runs()));
        }
        boolean endsThere = at == other.generation() && theirRuns.get(run).equals(other.run());
        return new ArchiveTip(
                own.history().withGenerations(generations),
                own.generation() + other.generation() - at,
                endsThere ? meeting : other.run(),
                other.trailer());
    }

    private static ArchiveTip furthest(List<ArchiveTip> tips, @Nullable Long wanted, long ownServerId)
            throws MismatchException {
        if (wanted != null) {
            return tips.stream()
                    .filter(tip -> tip.history().serverId() == wanted)
                    .findFirst()
                    .orElseThrow(() -> new MismatchException(
                            "archive.history is %d, and the archive has files only of these histories: %s. Name one of them"
                                    .formatted(wanted, describe(tips))));
        }
        int breaks =
                tips.stream().mapToInt(tip -> tip.inGeneration().breaks()).max().orElseThrow();
        List<ArchiveTip> rivals = tips.stream()
                .filter(tip -> tip.inGeneration().breaks() == breaks)
                .toList();
        return rivals.stream()
                .filter(tip -> rivals.stream().allMatch(other -> tip.executed().containsAll(other.executed())))
                .min(Comparator.comparing((ArchiveTip tip) -> tip.history().serverId() != ownServerId)
                        // Without GTIDs only time shows which has gone further. Of equals, the longest serves most
                        // clients.
                        .thenComparing(tip -> tip.trailer().link().begun(), Comparator.reverseOrder())
                        .thenComparingInt(tip -> -tip.generation())
                        .thenComparingLong(tip -> tip.history()
                                .generations()
                                .get(0)
                                .runs()
                                .get(0)
                                .first()
                                .number())
                        .thenComparingLong(tip -> tip.history().serverId()))
                .orElseThrow(() -> new MismatchException(
                        "no history in the archive has all the transactions of the others: %s. Set archive.history to the server_id of the one to go on from"
                                .formatted(describe(rivals))));
    }

    private static String describe(List<ArchiveTip> tips) {
        GtidSet common = tips.stream()
                .map(ArchiveTip::executed)
                .reduce(GtidSet::intersection)
                .orElse(GtidSet.EMPTY);
        return tips.stream()
                .map(tip -> {
                    String extra = tip.executed().minus(common).toString();
                    return "%d ends at %s:%d of %s%s"
                            .formatted(
                                    tip.history().serverId(),
                                    tip.trailer().file(),
                                    tip.trailer().end(),
                                    tip.inGeneration().origin(),
                                    extra.isEmpty()
                                            ? ""
                                            : " and has "
                                                    + extra.substring(0, Math.min(extra.length(), MAX_SET_CHARS)));
                })
                .collect(Collectors.joining("; "));
    }
}
