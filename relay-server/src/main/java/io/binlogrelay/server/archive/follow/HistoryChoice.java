package io.binlogrelay.server.archive.follow;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.format.ArchiveTip;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.format.MismatchException;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Which histories an empty store adopts. It is made by a pure function.
 *
 * @param start the one whose files it lists
 * @param end the one that it goes on in from there; mostly the same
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
        return new HistoryChoice(
                tips.stream()
                        .filter(own -> wanted == null && own.history().serverId() == ownServerId && leadsInto(own, end))
                        .findFirst()
                        .orElse(end),
                end);
    }

    private static boolean leadsInto(ArchiveTip own, ArchiveTip other) {
        KeyName file = KeyName.of(own.trailer().file());
        return own.inGeneration().breaks() == other.inGeneration().breaks()
                && !own.executed().isEmpty()
                && other.history().generations().stream()
                        .anyMatch(each -> each.origin()
                                        .equals(own.inGeneration().origin())
                                ? each.runs().stream().anyMatch(run -> run.includes(file))
                                : each.breaks() == own.inGeneration().breaks()
                                        && each.manifest().continuous()
                                        && own.executed()
                                                .containsAll(each.manifest().inherited())
                                        && !each.equals(
                                                other.history().generations().get(0)));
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
