package io.binlogrelay.server.archive.format;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;

/** Finds the parts that continue each other. Parts of one file may overlap, since relays may ship at the same time. */
public final class PartChain {
    private PartChain() {}

    /** The fewest parts that hold the file from the offset on, as far as that is possible without a hole. */
    public static List<FileKey> from(long offset, Collection<FileKey> parts) {
        List<FileKey> sorted = parts.stream()
                .sorted(Comparator.comparingLong(FileKey::start).thenComparing(FileKey::key))
                .toList();
        List<FileKey> chain = new ArrayList<>();
        long end = offset;
        for (int i = 0; ; ) {
            FileKey furthest = null;
            for (; i < sorted.size() && sorted.get(i).start() <= end; i++) {
                furthest = sorted.get(i).end() > (furthest == null ? end : furthest.end()) ? sorted.get(i) : furthest;
            }
            if (furthest == null) {
                return chain;
            }
            chain.add(furthest);
            end = furthest.end();
        }
    }
}
