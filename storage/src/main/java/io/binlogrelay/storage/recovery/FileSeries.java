package io.binlogrelay.storage.recovery;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.SegmentLink;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds the {@link SegmentLink#series} of each file of a generation, also of those whose links are lost. */
final class FileSeries {
    private final Map<String, Integer> series = new HashMap<>();

    /** The last files before a change of the base name. */
    private final Set<String> seriesEnds = new HashSet<>();

    /** The series whose first file still has its link, which names the file before. */
    private final Set<Integer> linkedSeries = new HashSet<>();

    private FileSeries() {}

    static Map<String, Integer> of(List<String> names, Map<String, SegmentLink> links) {
        FileSeries files = new FileSeries();
        links.forEach((name, link) -> files.series.put(name, link.series()));
        files.raiseAlong(links);
        links.forEach(files::noteFileBefore);
        names.stream()
                .filter(name -> !files.series.containsKey(name))
                .sorted(Comparator.comparing((String name) -> parse(name).base())
                        .thenComparingLong(name -> parse(name).number()))
                .forEachOrdered(name -> files.series.put(name, files.likelySeries(parse(name))));
        return files.series;
    }

    /**
     * Links that were written while an earlier one was lost count on from a guess. If that link comes back from a backup,
     * their series may be too low, and the names in the links then decide the order.
     */
    private void raiseAlong(Map<String, SegmentLink> links) {
        Map<String, String> successors = new HashMap<>();
        Set<String> starts = new HashSet<>(links.keySet());
        links.forEach((name, link) -> {
            Position before = link.previousEnd();
            SegmentLink earlier = before == null ? null : links.get(before.file());
            // A file that began later may only have the name of a purged one.
            if (before != null && earlier != null && !earlier.begun().isAfter(link.begun())) {
                successors.put(before.file(), name);
                starts.remove(name);
            } else if (isInRing(name, links)) {
                // The clock may have gone back, so the times do not show where the ring begins.
                starts.remove(name);
            }
        });
        for (String start : starts) {
            String before = start;
            for (String name = successors.get(before); name != null; name = successors.get(before)) {
                int least = seriesOf(before) + (parse(name).isAfter(parse(before)) ? 0 : 1);
                series.merge(name, least, Math::max);
                before = name;
            }
        }
    }

    /** Links form a ring if the oldest names a purged file whose name has been used again. */
    private static boolean isInRing(String name, Map<String, SegmentLink> links) {
        SegmentLink link = links.get(name);
        for (int steps = 0; steps < links.size() && link != null; steps++) {
            Position before = link.previousEnd();
            if (before != null && before.file().equals(name)) {
                return true;
            }
            link = before == null ? null : links.get(before.file());
        }
        return false;
    }

    private void noteFileBefore(String name, SegmentLink link) {
        Position before = link.previousEnd();
        if (before == null) {
            return;
        }
        boolean sameSeries = parse(name).isAfter(parse(before.file()));
        series.putIfAbsent(before.file(), seriesOf(name) - (sameSeries ? 0 : 1));
        if (!sameSeries) {
            seriesEnds.add(before.file());
            linkedSeries.add(seriesOf(name));
        }
    }

    /** For a file that no link names: it goes with a neighbour, or else fills a gap, or else is the newest. */
    private int likelySeries(FileName file) {
        Comparator<String> byNumber =
                Comparator.comparingLong(name -> parse(name).number());
        Set<String> known = series.keySet();
        return known.stream()
                .filter(name -> file.isAfter(parse(name)))
                .max(byNumber)
                .filter(before -> !seriesEnds.contains(before))
                .or(() ->
                        known.stream().filter(name -> parse(name).isAfter(file)).min(byNumber))
                .map(series::get)
                .or(() -> series.values().stream()
                        .filter(next -> next > 0 && !linkedSeries.contains(next) && !series.containsValue(next - 1))
                        .min(Integer::compare)
                        .map(next -> next - 1))
                .orElseGet(() -> series.values().stream()
                        .mapToInt(last -> last + 1)
                        .max()
                        .orElse(0));
    }

    private int seriesOf(String name) {
        return requireNonNull(series.get(name));
    }

    private static FileName parse(String name) {
        return requireNonNull(FileName.parse(name));
    }
}
