package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import io.binlogrelay.storage.segment.StoreView;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Lasting damage to one relay's files: does it, keeps a backup, and judges each file that the relay gives up. That is
 * right only if the file is really damaged and the relay's source cannot supply it.
 */
final class StoredDamage {
    /** MySQL leaves the "in use" bit of a Format_description out of the checksum, so nobody can see it flip. */
    private static final int IN_USE_FLAG_OFFSET = 21;

    private static final int PAGE_BYTES = 4096;
    private static final Pattern SIDE_FILE_OR_BINLOG = Pattern.compile("\\w+\\.\\d+(\\.idx|\\.link)?");

    /** The first bytes of a source's file. */
    private record Copy(ModelFile file, int size) {}

    private final Scheduler scheduler;
    private final Scenario scenario;
    private final ModelCluster cluster;
    private final RelayMachine machine;
    private final FakeDisk disk;
    private final boolean sectorsGoBad;

    private final Set<Path> harmed = new HashSet<>();
    private final Set<Path> unreadBadSectors = new HashSet<>();
    private final Set<String> everLost = new TreeSet<>();
    private final Map<Path, Copy> binlogBackup = new TreeMap<>();
    private final Map<Path, byte[]> linkBackup = new TreeMap<>();
    private final Map<Path, byte[]> manifestBackup = new TreeMap<>();

    StoredDamage(Scheduler scheduler, Scenario scenario, ModelCluster cluster, RelayMachine machine) {
        this.scheduler = scheduler;
        this.scenario = scenario;
        this.cluster = cluster;
        this.machine = machine;
        this.disk = machine.disk;
        this.sectorsGoBad = !scheduler.oneIn(3);
    }

    /** Never touches a manifest, and never removes a generation's oldest file, since that can look like a purge. */
    void inflict(RelayProcess process) {
        StoreView view = process.store.view();
        List<Path> files = disk.files(RelayMachine.DIR).stream()
                .filter(path -> SIDE_FILE_OR_BINLOG
                                .matcher(path.getFileName().toString())
                                .matches()
                        && disk.size(path) > 0)
                .toList();
        if (files.isEmpty()) {
            return;
        }
        Path path = scheduler.anyOf(files);
        int place = scheduler.random.nextInt((int) disk.size(path));
        // A relay does not start if a read error is among its reasons to give up every file.
        // A restart forgets a newest file whose first page is bad. Only the source's files can make up for that.
        boolean inNewestHead = path.equals(RelayMachine.path(view.active())) && place < PAGE_BYTES;
        if (isLastToListOmittedGtids(path) || (inNewestHead && (sectorsGoBad || !scenario.keepsEveryFile()))) {
            return;
        }
        harmed.add(path);
        boolean inner = path.compareTo(RelayMachine.path(view.segments().get(0))) > 0
                && !path.equals(RelayMachine.path(view.active()))
                && view.generations().stream()
                        .noneMatch(each -> path.equals(
                                RelayMachine.path(view.segments(each).get(0))));
        if (sectorsGoBad && scheduler.oneIn(2)) {
            scheduler.note(machine + " has a bad sector at " + path + ":" + place);
            unreadBadSectors.add(path);
            disk.spoil(path, place);
        } else if (inner && scheduler.oneIn(3)) {
            scheduler.count(Fault.LOST_FILE, machine + " " + path);
            disk.tamper(path, scheduler.oneIn(2) ? null : Arrays.copyOf(disk.bytes(path), place));
        } else {
            scheduler.count(Fault.FLIPPED_BIT, machine + " " + path + ":" + place);
            disk.flipBit(path, place == IN_USE_FLAG_OFFSET ? place - 1 : place);
        }
        // Few clients go back to old files, so most damage would otherwise be met only after the other faults.
        view.segments().stream()
                .filter(segment -> path.equals(RelayMachine.path(segment)))
                .forEach(segment -> process.readers.execute(() -> read(process.store, segment)));
    }

    void onBadSector(Path path) {
        if (unreadBadSectors.remove(path)) {
            scheduler.count(Fault.BAD_SECTOR, machine + " " + path);
        }
    }

    boolean isNone() {
        return harmed.isEmpty();
    }

    boolean hasHit(Path path) {
        return harmed.contains(path);
    }

    /** Whether the text names a file that the relay has given up, with good cause. */
    boolean explains(String text) {
        return everLost.stream().anyMatch(text::contains);
    }

    /** Call at the start of a process, and after each change of its view. */
    void onChange(StoreView view) {
        for (Segment segment : view.segments()) {
            Segment.Damage damage = segment.damage();
            if (damage != null && damage.lost() && everLost.add(segment.servedName())) {
                judgeLoss(view, segment);
            }
        }
    }

    /** Call whenever there is a new active file. */
    void backUp(StoreView view) {
        for (Path path : disk.files(RelayMachine.path(view.active()).getParent())) {
            if (path.endsWith("source.properties") || path.endsWith("source.variables")) {
                manifestBackup.put(path, disk.bytes(path));
            }
        }
        for (Segment segment : view.segments()) {
            Path path = RelayMachine.path(segment);
            if (segment.size() > 0 && segment.next() != null) {
                binlogBackup.put(path, new Copy(cluster.fileOf(segment), (int) segment.size()));
            }
            if (segment.link() != null) {
                linkBackup.put(path, segment.link().encode());
            }
        }
    }

    /** Copies in the damaged closed files that the last process had, and their links. No process may be running. */
    void restore(StoreView view) {
        Path oldest = RelayMachine.path(view.segments().get(0));
        Path active = RelayMachine.path(view.active());
        binlogBackup.forEach((path, copy) -> {
            if (harmed.contains(path) && path.compareTo(oldest) >= 0 && path.compareTo(active) < 0) {
                disk.tamper(path, Arrays.copyOf(copy.file().bytes(), copy.size()));
                // A start removes the manifest of a generation that has no file left.
                manifestBackup.forEach((manifest, bytes) -> {
                    if (manifest.startsWith(path.getParent())
                            && disk.files(manifest).isEmpty()) {
                        disk.tamper(manifest, bytes);
                    }
                });
            }
        });
        linkBackup.forEach((path, link) -> {
            Path file = DataFolder.linkOf(path);
            if ((harmed.contains(file) || disk.files(file).isEmpty())
                    && path.compareTo(oldest) >= 0
                    && path.compareTo(active) <= 0) {
                disk.tamper(file, link);
            }
        });
    }

    /**
     * Without such a link, a restart may forget those GTIDs. The disk is asked, since a purged file that could not be
     * deleted is listed again after a restart.
     */
    private boolean isLastToListOmittedGtids(Path path) {
        SegmentLink link = linkAt(path);
        return link != null
                && !link.omitted().isEmpty()
                && disk.files(path.getParent()).stream()
                        .map(this::linkAt)
                        .noneMatch(next -> next != null
                                && next.previousEnd() != null
                                && path.endsWith(next.previousEnd().file() + DataFolder.LINK)
                                && next.omitted().containsAll(link.omitted()));
    }

    private @Nullable SegmentLink linkAt(Path path) {
        return path.toString().endsWith(DataFolder.LINK) ? SegmentLink.decode(disk.bytes(path)) : null;
    }

    private void judgeLoss(StoreView view, Segment segment) {
        String what = machine + " " + segment;
        scheduler.count("file that cannot be fetched again", what);
        // A file whose successor is missing, with its link, counts as damaged too: its size is unknown.
        scheduler.require(
                harmed.contains(RelayMachine.path(segment)) || (segment.size() == 0 && !harmed.isEmpty()),
                () -> what + " is sound, and was given up: " + segment.damage());
        scheduler.require(
                !canBeSupplied(view, segment),
                () -> what + " was given up although its source has it: " + segment.damage());
    }

    boolean canBeSupplied(StoreView view, Segment segment) {
        RelayMachine parent = machine.parent;
        if (parent == null) {
            return segment.generation().equals(view.current())
                    && cluster.logOf(segment).files().contains(cluster.fileOf(segment));
        }
        Segment theirs = parent.view == null ? null : parent.view.find(segment.servedName());
        // A power cut just before a failover can leave the parent with less of a generation than its child has.
        return theirs != null
                && !parent.retention.hasRemoved(segment)
                && !parent.damage.explains(segment.servedName())
                && (segment.generation().equals(view.current()) || theirs.size() == segment.size());
    }

    private void read(BinlogStore store, Segment segment) {
        try {
            ModelMirror.read(store, segment);
        } catch (IOException e) {
            scheduler.note(machine + " met damage: " + e.getMessage());
        }
    }
}
