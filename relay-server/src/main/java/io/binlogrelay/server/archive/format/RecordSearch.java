package io.binlogrelay.server.archive.format;

import io.binlogrelay.server.archive.object.Beside;
import io.binlogrelay.server.archive.object.ObjectReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Executor;

/** Finds the record of each file of a run, from pages where there are any. Thread-safe; it waits for the bucket. */
public final class RecordSearch {
    public interface Found {
        void take(List<FileRecord> records) throws IOException;
    }

    /** May be asked on any of the threads. */
    public interface Usable {
        boolean test(FileRecord record) throws IOException;
    }

    private record Wanted(String origin, FileRun run, long preferredWriter, Usable usable) {}

    /** The records that one listing leads to. */
    private record Listed(List<FileRecord> records, long completeBelow) {}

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
        Wanted wanted = new Wanted(origin, run, preferredWriter, usable);
        KeyName first = run.first();
        long last = run.lastNumber();
        List<FileKey> pages = new ArrayList<>();
        long reached = first.number();
        if (last > first.number()) {
            for (FileKey page : contents.listFrom(FileKey.Kind.PAGES, origin, first.withNumber(0))) {
                if (page.end() >= reached && page.file().number() <= last) {
                    pages.add(page);
                    reached = page.end() + 1;
                }
            }
        }
        // Pages mostly take processor time and single records mostly wait, so the two are read side by side.
        long unpaged = reached;
        Beside<Listed> afterPages = new Beside<>(
                pages.isEmpty() ? ObjectReader.NO_THREADS : threads,
                () -> unpaged <= last ? listSome(wanted, unpaged, last) : new Listed(List.of(), unpaged));
        try {
            Unfound unfound = readPages(wanted, pages, found);
            unfound.upTo(Math.min(last, unpaged - 1));
            for (long[] range : unfound.ranges) {
                list(wanted, range[0], range[1], found);
            }
            Listed listed = afterPages.result();
            found.take(listed.records());
            list(wanted, listed.completeBelow(), last, found);
        } finally {
            afterPages.cancel();
        }
    }

    private Unfound readPages(Wanted wanted, List<FileKey> pages, Found found) throws IOException {
        long first = wanted.run().first().number();
        long last = wanted.run().lastNumber();
        Unfound unfound = new Unfound(first);
        InParallel.forEach(pages, threads, contents::page, (page, records) -> {
            List<FileRecord> taken = new ArrayList<>();
            for (FileRecord record : records == null ? List.<FileRecord>of() : records) {
                long number = KeyName.of(record.file()).number();
                // The page's writer began at this file, and another relay's record may say what came before it.
                boolean linked = record.previousFile() != null || number == first;
                if (number >= unfound.next
                        && number <= last
                        && linked
                        && fits(record, wanted.run())
                        && wanted.usable().test(record)) {
                    taken.add(record);
                    unfound.passOver(number);
                }
            }
            found.take(taken);
            return true;
        });
        return unfound;
    }

    private void list(Wanted wanted, long from, long last, Found found) throws IOException {
        for (long number = from; number <= last && number != Long.MAX_VALUE; ) {
            Listed listed = listSome(wanted, number, last);
            found.take(listed.records());
            number = listed.completeBelow();
        }
    }

    private Listed listSome(Wanted wanted, long from, long last) throws IOException {
        BucketContents.KeyBatch batch = contents.listSomeFrom(
                FileKey.Kind.RECORDS, wanted.origin(), wanted.run().first().withNumber(from));
        List<FileKey> keys = batch.keys().stream()
                .filter(key -> key.file().number() <= last)
                .sorted(Comparator.comparingLong((FileKey key) -> key.file().number())
                        .thenComparing(key -> key.writer() != wanted.preferredWriter()))
                .toList();
        List<FileRecord> best = new ArrayList<>();
        InParallel.forEach(keys, threads, contents::record, (key, record) -> {
            if (record != null && fits(record, wanted.run()) && wanted.usable().test(record)) {
                int at = best.size() - 1;
                if (at < 0 || !best.get(at).file().equals(record.file())) {
                    best.add(record);
                } else if (record.sha256().equals(best.get(at).sha256())) {
                    best.set(at, best.get(at).completedBy(record));
                }
            }
            return true;
        });
        return new Listed(best, batch.completeBelow());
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
