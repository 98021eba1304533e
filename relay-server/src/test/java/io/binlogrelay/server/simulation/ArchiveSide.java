package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.server.archive.ArchiveLink;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** One relay's part in the archive: its settings, and the judge of each file that leaves its disk or its list, or is given up. */
final class ArchiveSide {
    static final Path FOLDER = RelayMachine.DIR.resolve("archive");

    enum Role {
        WRITES,
        /** With {@code mode = "read"}. */
        READS,
        /** It has no source. */
        FOLLOWS
    }

    final Role role;

    /** For the next start. */
    @Nullable
    Duration maxAge;

    /**
     * Between its last wipe and its first file, the bucket had no sound bytes yet, or may have listed none. It then begins
     * anew from its source, which may be another than its old history names.
     */
    boolean mayHaveSeenNoFiles;

    private final ArchiveSite site;
    private final Scheduler scheduler;
    private final ModelCluster cluster;
    private final BucketCheck bucket;

    /** The start of the file after each that the relay has given up, by the name of that one. */
    private final Map<String, RetentionCheck.FileStart> afterLost = new TreeMap<>();

    /** The file after the last one that it has dropped for min_free_disk since its last wipe, and the transactions before. */
    private @Nullable Segment afterDropped;

    private long droppedThrough;

    /** How many of the first transactions it may have forgotten, itself or because it began after another relay had. */
    private long mayForget;

    /** Negative once the store has a file again. */
    private long wipedNanos = -1;

    /** A listing was out of date between its last wipe and its first file. */
    private boolean mayHaveOldHistory;

    /** It has had a file since it was made, or since its last wipe. */
    private boolean hasBegun;

    private List<String> keysAtWipe = List.of();

    private long startNanos;
    private List<Segment> listed = List.of();
    private List<Segment> local = List.of();

    ArchiveSide(ArchiveSite site, Role role, @Nullable Duration maxAge) {
        this.site = site;
        this.scheduler = site.scheduler;
        this.cluster = site.cluster;
        this.bucket = site.bucket.check;
        this.role = role;
        this.maxAge = maxAge;
    }

    ArchiveConfig config() {
        return new ArchiveConfig(
                "bucket",
                "",
                "nowhere",
                URI.create("http://127.0.0.1"),
                null,
                role == Role.READS ? ArchiveConfig.Mode.READ : ArchiveConfig.Mode.WRITE,
                site.settings.interval(),
                site.settings.compression(),
                null,
                maxAge,
                site.settings.cacheBytes(),
                RelayProcess.TIMEOUT,
                null);
    }

    ArchiveLink link(RelayProcess process) {
        return new ArchiveLink(
                counters -> site.bucket.clientOf(process),
                site.keys,
                process.patient,
                process.patient,
                process.patient,
                scheduler.random::nextLong);
    }

    void onWipe() {
        wipedNanos = scheduler.nanoTime();
        hasBegun = false;
        afterDropped = null;
        droppedThrough = 0;
        keysAtWipe = site.bucket.objects.keys().stream()
                .filter(key -> key.startsWith("parts/") || key.startsWith("records/"))
                .toList();
    }

    void onStart(RelayMachine relay) {
        if (hasUnnotedGap(relay)) {
            mayForget = Math.max(mayForget, droppedThrough);
            site.mayForget = Math.max(site.mayForget, mayForget);
        }
        startNanos = scheduler.nanoTime();
        listed = List.of();
        local = List.of();
    }

    @SuppressWarnings("ReferenceEquality") // Views share the list until a file changes.
    void onChange(RelayProcess process, StoreView view) {
        if (wipedNanos >= 0 && startNanos >= wipedNanos && !view.isEmpty()) {
            mayHaveOldHistory = site.bucket.hasListedStaleKeysSince(wipedNanos);
            mayHaveSeenNoFiles = mayHaveOldHistory || keysAtWipe.stream().allMatch(bucket::isHarmed);
            wipedNanos = -1;
        }
        if (!hasBegun && startNanos >= wipedNanos && !view.isEmpty()) {
            hasBegun = true;
            mayForget = site.mayForget;
        }
        if (view.segments() == listed) {
            return;
        }
        List<Segment> gone = listed.stream().takeWhile(Segment::isPurged).toList();
        if (!gone.isEmpty()) {
            Segment last = gone.get(gone.size() - 1);
            scheduler.count("expired file", process + " " + last);
            scheduler.require(
                    bucket.hasExpired(cluster.logOf(last), last.name())
                            || site.expired.contains(cluster.fileOf(last))
                            || view.segments().stream()
                                    .anyMatch(later -> bucket.hasExpired(cluster.logOf(later), later.name()))
                            || hasFloorAfter(view),
                    () -> process + " has dropped " + last + ", which no floor covers");
            gone.forEach(file -> site.expired.add(cluster.fileOf(file)));
        }
        local.stream()
                .filter(file -> !file.isPurged() && file.place() != Place.LOCAL)
                .forEach(file -> judgeRemoval(process, file));
        for (Segment file : view.damaged()) {
            scheduler.require(
                    file.place() != Place.ARCHIVE || bucket.hasFloors() || bucket.isHarmed(cluster.fileOf(file)),
                    () -> process + " calls the sound objects of " + file + " damaged: " + file.damage());
            if (file.damage().lost()
                    && file.next() != null
                    && afterLost.put(file.servedName(), process.machine.retention.start(file.next())) == null) {
                judgeLoss(process, view, file);
            }
        }
        listed = view.segments();
        local = view.localSegments();
    }

    /**
     * Whether it has dropped files for min_free_disk, and its history in the bucket has never reached the file after them. On
     * a full disk it cannot note that gap anywhere else.
     */
    boolean hasUnnotedGap(RelayMachine relay) {
        return afterDropped != null && !bucket.hasBeenInHistory(relay.serverId(), afterDropped);
    }

    /** Whether the text names a file that the relay has given up. */
    boolean explains(String text) {
        return afterLost.keySet().stream().anyMatch(text::contains);
    }

    /** Where the reader can start afresh, if it was refused for a file that the relay has given up; else null. */
    RetentionCheck.@Nullable FileStart afterLoss(Reader reader, String refusal) {
        return afterLost.entrySet().stream()
                .filter(lost -> refusal.contains(lost.getKey())
                        || (refusal.contains("purged") && reader.isBefore(lost.getValue())))
                .map(Map.Entry::getValue)
                .reduce((earlier, later) -> later)
                .orElse(null);
    }

    /** Where the reader can start afresh, if it needs what has expired or {@link #mayForget been forgotten}; else null. */
    RetentionCheck.@Nullable FileStart afterExpired(Reader reader) {
        if (listed.isEmpty() || !(bucket.hasFloors() || (mayForget > 0 && mayBeginWith(listed.get(0))))) {
            return null;
        }
        Segment oldest = listed.get(0);
        RetentionCheck.FileStart start =
                new RetentionCheck.FileStart(oldest.servedName(), cluster.transactionsBefore(oldest));
        // A generation that has expired may have gone further than the next one's repeats.
        int through = site.expired.stream()
                .mapToInt(
                        file -> file.transactionsBefore() + file.transactions().size())
                .max()
                .orElse(0);
        RetentionCheck.FileStart later = new RetentionCheck.FileStart(oldest.servedName(), through);
        return reader.isBefore(start) ? start : reader.isBefore(later) ? later : null;
    }

    /** Whether it is in order for its binlog to begin with that file, if nothing has expired. */
    boolean mayBeginWith(Segment oldest) {
        return cluster.transactionsBefore(oldest) <= mayForget;
    }

    /** A floor may also end the generation before it. */
    private boolean hasFloorAfter(StoreView view) {
        Segment oldest = view.segments().get(0);
        FileName name = FileName.parse(oldest.name());
        return name.number() > 1 && bucket.hasExpired(cluster.logOf(oldest), name.withNumber(name.number() - 1));
    }

    private void judgeRemoval(RelayProcess process, Segment file) {
        ModelFile original = cluster.fileOf(file);
        boolean pressed = process.machine.retention.limits.minFreeBytes() != null
                && process.machine.disk.freeBytes(RelayMachine.DIR) < process.machine.retention.limits.minFreeBytes();
        if (file.place() == Place.MISSING) {
            scheduler.count("gap for min_free_disk", process + " " + file);
            scheduler.require(
                    pressed || bucket.isHarmed(original),
                    () -> process + " has removed " + file + ", which is not archived");
            site.dropped.add(original);
            if (pressed && role == Role.WRITES) {
                afterDropped = file.next();
                droppedThrough = Math.max(droppedThrough, cluster.transactionsThrough(file));
            }
        } else if (file.place() == Place.ARCHIVE) {
            scheduler.count("file left to the archive", process + " " + file);
            scheduler.require(
                    bucket.hasRecord(original, file.size()) || bucket.hasExpired(cluster.logOf(file), file.name()),
                    () -> process + " has removed " + file + ", which has no record");
        }
    }

    private void judgeLoss(RelayProcess process, StoreView view, Segment file) {
        ModelFile original = cluster.fileOf(file);
        scheduler.count("archived file given up", process + " " + file);
        scheduler.require(
                role != Role.WRITES || !process.machine.damage.canBeSupplied(view, file),
                () -> process + " gave up " + file + ", although its source has it: " + file.damage());
        // An outdated history may lead on through a file that its relay left part-way, so that nobody has the rest.
        if (mayHaveOldHistory && bucket.hasOnlyShorterRecords(original)) {
            site.dropped.add(original);
        }
        // A relay that cannot fetch the file waits only so long for another's upload.
        boolean late = role != Role.WRITES
                && !bucket.hasRecordFor(
                        original, file.size(), site.settings.interval().multipliedBy(24))
                && scheduler.nanoTime() - startNanos
                        >= site.settings.interval().multipliedBy(24).toNanos();
        // No event closes the file of a source that crashed, so without the next file's link nothing shows that it is
        // whole.
        boolean endUnknown = file.size() == 0
                && bucket.hasRecord(original, original.size())
                && original.transactions().stream().anyMatch(placed -> placed.end() == original.size());
        scheduler.require(
                late || endUnknown || site.mayBeLost(original),
                () -> process + " gave up " + file + ", which no fault has touched: " + file.damage());
    }
}
