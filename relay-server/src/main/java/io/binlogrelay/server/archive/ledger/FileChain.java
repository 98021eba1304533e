package io.binlogrelay.server.archive.ledger;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.storage.segment.ArchivedFile;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.SegmentLink;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Works out which files of a history come before a given one. Those without a record are gaps. It does no I/O. */
public final class FileChain {
    /** A longer one is a mistake: a history that lists files which never were. */
    private static final int MAX_GAP_FILES = 1_000_000;

    private final FileLedger ledger;
    private final List<ArchivedFile> files = new ArrayList<>();

    private FileChain(FileLedger ledger) {
        this.ledger = ledger;
    }

    /**
     * Oldest first. Null if the history does not lead to that file.
     *
     * @param own the generation of {@code file}
     */
    public static @Nullable List<ArchivedFile> before(
            ArchivedHistory history, Generation own, String file, FileLedger ledger) {
        FileChain chain = new FileChain(ledger);
        KeyName stop = KeyName.of(file);
        for (ArchivedGeneration each : history.generations()) {
            boolean last = each.number() >= own.number();
            if (last && !each.describes(own)) {
                // The store may reach further back than the history, which then adds nothing.
                return each.number() > own.number() && chain.files.isEmpty() ? List.of() : null;
            }
            Generation generation = last ? own : new Generation(each.number(), each.manifest(), each.variables());
            if (last && each.runs().stream().noneMatch(run -> run.includes(stop))) {
                return chain.files.isEmpty() && stop.isBefore(each.runs().get(0).first()) ? List.of() : null;
            }
            for (FileRun run : each.runs()) {
                boolean ends = last && run.includes(stop);
                if ((!ends && run.lastFile() == null)
                        || !chain.add(generation, run, ends ? stop.number() - 1 : run.lastNumber())) {
                    return null;
                }
                if (ends) {
                    return chain.files;
                }
            }
        }
        return null;
    }

    /**
     * The same files, with what the link of the file after them says of the last one. Null if it names another: the store
     * was then begun anew at that file.
     */
    public static @Nullable List<ArchivedFile> linkedTo(
            List<ArchivedFile> files, Generation own, @Nullable SegmentLink link) {
        ArchivedFile last = files.isEmpty() ? null : files.get(files.size() - 1);
        if (last == null || link == null || !last.generation().equals(own)) {
            return files;
        }
        Position previous = link.previousEnd();
        if (previous == null) {
            return null;
        }
        List<ArchivedFile> linked = new ArrayList<>(files);
        // A gap's name is only a guess, and the source may have left out that number.
        while (last.sizeBytes() == 0
                && linked.size() > 1
                && KeyName.of(previous.file()).isBefore(KeyName.of(last.name()))) {
            linked.remove(linked.size() - 1);
            last = linked.get(linked.size() - 1);
        }
        if (!previous.file().equals(last.name())
                || (last.sizeBytes() > 0 && previous.offset() > 0 && previous.offset() != last.sizeBytes())) {
            return null;
        }
        linked.set(linked.size() - 1, withSize(last, previous.offset()));
        return linked;
    }

    /** False if the run has too long a gap. */
    private boolean add(Generation generation, FileRun run, long lastNumber) {
        FileName first = requireNonNull(FileName.parse(run.firstFile()));
        String name = run.firstFile();
        int gap = 0;
        for (long number = first.number(); number <= lastNumber; ) {
            LedgerEntry entry = ledger.find(generation.number(), name);
            long runSize = name.equals(run.lastFile()) ? run.lastSize() : 0;
            entry = entry != null && fits(entry, run) ? entry : null;
            gap = entry == null ? gap + 1 : 0;
            if (gap > MAX_GAP_FILES) {
                return false;
            }
            files.add(
                    entry == null
                            ? new ArchivedFile(generation, name, null, runSize, Place.MISSING)
                            : new ArchivedFile(
                                    generation,
                                    entry.file(),
                                    linkAfterLast(generation, entry.link()),
                                    entry.size(),
                                    entry.isRecorded() ? Place.ARCHIVE : Place.MISSING));
            String named = entry == null ? null : entry.nextFile();
            FileName next = named == null ? null : FileName.parse(named);
            if (named != null && next != null && next.base().equals(first.base()) && next.number() > number) {
                name = named;
                number = next.number();
            } else {
                name = first.withNumber(++number);
            }
        }
        return true;
    }

    /**
     * An entry may be of the file's beginning only: a restore has noted how far another history had it, the file has grown since, and
     * the disk has failed to take the entry that replaces this one.
     */
    private static boolean fits(LedgerEntry entry, FileRun run) {
        return entry.file().equals(run.lastFile())
                ? run.lastSize() == 0 || entry.size() == run.lastSize()
                : entry.nextFile() != null;
    }

    /** A link gives the size of a gap before it. That of a relay which began at the file says nothing, and is completed. */
    private @Nullable SegmentLink linkAfterLast(Generation generation, @Nullable SegmentLink link) {
        ArchivedFile before = files.isEmpty() ? null : files.get(files.size() - 1);
        if (link == null || before == null) {
            return link;
        }
        Position previous = link.previousEnd();
        if (!before.generation().equals(generation)) {
            return previous == null ? link : new SegmentLink(null, 0, link.begun(), link.omitted());
        }
        if (previous == null) {
            return new SegmentLink(new Position(before.name(), before.sizeBytes()), 0, link.begun(), link.omitted());
        }
        if (previous.file().equals(before.name())) {
            files.set(files.size() - 1, withSize(before, previous.offset()));
        }
        return link;
    }

    private static ArchivedFile withSize(ArchivedFile file, long sizeBytes) {
        return file.sizeBytes() > 0
                ? file
                : new ArchivedFile(file.generation(), file.name(), file.link(), sizeBytes, file.place());
    }
}
