package io.binlogrelay.server.archive.format;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Executor;

/** Finds the record of each file of a run, from pages where there are any. Thread-safe; it waits for the bucket. */
public final class RecordSearch {
    public interface Found {
        void take(FileRecord record) throws IOException;
    }

    public interface Usable {
        boolean test(FileRecord record) throws IOException;
    }

    private final BucketContents contents;
    private final Executor threads;

    public RecordSearch(BucketContents contents, Executor threads) {
        this.contents = contents;
        this.threads = threads;
    }

    /**
     * Gives at most one record for each file, in no order. That is of the whole file or, for the run's last one, of as much
     * as the run has.
     *
     * @param preferredWriter whose copy to take if several records fit
     */
    public void find(String origin, FileRun run, long preferredWriter, Usable usable, Found found) throws IOException {
        KeyName first = run.first();
        long last = run.lastNumber();
        List<FileKey> pages = new ArrayList<>();
        if (last > first.number()) {
            long reached = first.number();
            for (FileKey page : contents.listFrom(FileKey.Kind.PAGES, origin, first.withNumber(0))) {
                if (page.end() >= reached && page.file().number() <= last) {
                    pages.add(page);
                    reached = page.end() + 1;
                }
            }
        }
        Unfound unfound = new Unfound(first.number());
        InParallel.forEach(pages, threads, contents::page, (page, records) -> {
            for (FileRecord record : records == null ? List.<FileRecord>of() : records) {
                long number = KeyName.of(record.file()).number();
                // The page's writer began at this file, and another relay's record may say what came before it.
                boolean linked = record.previousFile() != null || number == first.number();
                if (number >= unfound.next && number <= last && linked && fits(record, run) && usable.test(record)) {
                    found.take(record);
                    unfound.passOver(number);
                }
            }
            return true;
        });
        unfound.upTo(last);
        for (long[] range : unfound.ranges) {
            list(origin, first.withNumber(range[0]), range[1], run, preferredWriter, usable, found);
        }
    }

    private void list(
            String origin, KeyName from, long last, FileRun run, long preferredWriter, Usable usable, Found found)
            throws IOException {
        for (long number = from.number(); number <= last && number != Long.MAX_VALUE; ) {
            BucketContents.KeyBatch batch =
                    contents.listSomeFrom(FileKey.Kind.RECORDS, origin, from.withNumber(number));
            List<FileKey> keys = batch.keys().stream()
                    .filter(key -> key.file().number() <= last)
                    .sorted(Comparator.comparingLong((FileKey key) -> key.file().number())
                            .thenComparing(key -> key.writer() != preferredWriter))
                    .toList();
            List<FileRecord> best = new ArrayList<>();
            InParallel.forEach(keys, threads, contents::record, (key, record) -> {
                if (record != null && fits(record, run) && usable.test(record)) {
                    int at = best.size() - 1;
                    if (at < 0 || !best.get(at).file().equals(record.file())) {
                        best.add(record);
                    } else if (record.sha256().equals(best.get(at).sha256())) {
                        best.set(at, best.get(at).completedBy(record));
                    }
                }
                return true;
            });
            for (FileRecord record : best) {
                found.take(record);
            }
            number = batch.completeBelow();
        }
    }

    private static boolean fits(FileRecord record, FileRun run) {
        return (record.file().equals(run.lastFile()) && run.lastSize() > 0)
                ? record.size() == run.lastSize()
                : record.isWhole();
    }

    /** The numbers that no page has answered for, as pairs of the first and the last. */
    private static final class Unfound {
        final List<long[]> ranges = new ArrayList<>();
        long next;

        Unfound(long first) {
            next = first;
        }

        void passOver(long number) {
            upTo(number - 1);
            next = number + 1;
        }

        void upTo(long last) {
            if (next <= last) {
                ranges.add(new long[] {next, last});
            }
        }
    }
}
