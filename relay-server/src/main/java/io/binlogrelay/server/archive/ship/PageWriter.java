package io.binlogrelay.server.archive.ship;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.ledger.FileLedger;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Gathers records into pages, which let an empty relay read 500 of them by one request. For one thread at a time. */
final class PageWriter {
    /** The newest page is written anew for so many more records, since a start reads each record after it by itself. */
    static final int RECORDS_PER_STEP = 50;

    private static final int RECORDS_PER_PAGE = 500;

    /** The last records of a run get a page too, unless they are too few to matter. */
    private static final int MIN_RECORDS = 16;

    /** For histories with very many server uuids. */
    private static final int MAX_GTID_CHARS = 2 << 20;

    private final ArchiveContext context;

    /** By origin and base: the files up to this number are in pages. */
    private final Map<List<String>, Long> pagedUpTo = new HashMap<>();

    PageWriter(ArchiveContext context) {
        this.context = context;
    }

    void write(StoreView view) throws IOException {
        for (ArchivedGeneration generation : context.ledger().generations(view)) {
            List<Segment> files = view.segments(requireNonNull(view.generation(generation.number())));
            for (FileRun run : generation.runs()) {
                write(generation.origin(), run, files);
            }
        }
    }

    private void write(String origin, FileRun run, List<Segment> files) throws IOException {
        List<String> series = List.of(origin, run.first().base());
        int needed = run.lastFile() == null ? RECORDS_PER_STEP : MIN_RECORDS;
        if (recordedAfter(pagedUpTo.getOrDefault(series, -1L), run, files).size() < needed) {
            return;
        }
        // Another relay, or an earlier process, may have written some.
        FileKey newest = context
                .contents()
                .listFrom(FileKey.Kind.PAGES, origin, run.first().withNumber(0))
                .stream()
                .filter(page -> page.file().number() <= run.lastNumber())
                .max(Comparator.comparingLong(FileKey::end))
                .orElse(null);
        long paged = pagedUpTo.merge(series, newest == null ? -1 : newest.end(), Math::max);
        if (recordedAfter(paged, run, files).size() < needed) {
            return;
        }
        FileKey outgrown = newest != null
                        && run.includes(newest.file())
                        && newest.end() + 1 - newest.file().number() < RECORDS_PER_PAGE
                ? newest
                : null;
        List<Segment> left =
                recordedAfter(outgrown == null ? paged : outgrown.file().number() - 1, run, files);
        while (left.size() >= needed) {
            int count = writePage(left);
            pagedUpTo.put(series, KeyName.of(left.get(count - 1).name()).number());
            left = left.subList(count, left.size());
        }
        if (outgrown != null) {
            // A reader that misses it reads the records instead.
            context.contents().bucket().delete(outgrown.key());
        }
    }

    /** Up to the first local file that is still to get its record. */
    private List<Segment> recordedAfter(long number, FileRun run, List<Segment> files) {
        FileLedger ledger = context.ledger().files();
        Predicate<KeyName> isAfter = name -> name.number() > number && run.includes(name);
        return files.stream()
                .filter(file -> isAfter.test(KeyName.of(file.name())))
                .takeWhile(file -> ledger.hasRecord(file) || file.place() != Place.LOCAL || file.damage() != null)
                .filter(ledger::hasRecord)
                .toList();
    }

    /** Returns how many of the first files it has dealt with. */
    private int writePage(List<Segment> files) throws IOException {
        List<FileRecord> page = new ArrayList<>();
        int count = 0;
        for (long chars = 0;
                count < files.size() && page.size() < RECORDS_PER_PAGE && chars < MAX_GTID_CHARS;
                count++) {
            FileRecord record = context.ledger().files().record(files.get(count));
            if (record != null) {
                page.add(record);
                chars += record.previousGtids().length()
                        + record.gtids().length()
                        + record.omittedGtids().length();
            }
        }
        if (!page.isEmpty()) {
            context.contents().writePage(page);
        }
        return count;
    }
}
