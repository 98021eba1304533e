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
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Gathers records into pages, which let an empty relay read 500 of them by one request. For one thread at a time. */
final class PageWriter {
    static final int RECORDS_PER_PAGE = 500;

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
        long paged = pagedUpTo.getOrDefault(series, -1L);
        int needed = run.lastFile() == null ? RECORDS_PER_PAGE : MIN_RECORDS;
        FileLedger ledger = context.ledger().files();

        Predicate<KeyName> isUnpaged = name -> name.number() > paged && run.includes(name);
        List<Segment> unpaged = new ArrayList<>(files.stream()
                .filter(file -> isUnpaged.test(KeyName.of(file.name())))
                .takeWhile(file -> ledger.hasRecord(file) || file.place() != Place.LOCAL || file.damage() != null)
                .filter(ledger::hasRecord)
                .toList());
        if (unpaged.size() < needed) {
            return;
        }
        // Another relay, or an earlier process, may have written some.
        long theirs = context
                .contents()
                .listFrom(FileKey.Kind.PAGES, origin, run.first().withNumber(0))
                .stream()
                .filter(page -> page.file().number() <= run.lastNumber())
                .mapToLong(FileKey::end)
                .max()
                .orElse(-1);
        pagedUpTo.put(series, Math.max(paged, theirs));
        unpaged.removeIf(file -> KeyName.of(file.name()).number() <= theirs);
        for (int at = 0; unpaged.size() - at >= needed; ) {
            List<FileRecord> page = new ArrayList<>();
            for (long chars = 0;
                    at < unpaged.size() && page.size() < RECORDS_PER_PAGE && chars < MAX_GTID_CHARS;
                    at++) {
                FileRecord record = ledger.record(unpaged.get(at));
                if (record != null) {
                    page.add(record);
                    chars += record.previousGtids().length()
                            + record.gtids().length()
                            + record.omittedGtids().length();
                }
            }
            if (!page.isEmpty()) {
                context.contents().writePage(page);
                pagedUpTo.put(
                        series, KeyName.of(page.get(page.size() - 1).file()).number());
            }
        }
    }
}
