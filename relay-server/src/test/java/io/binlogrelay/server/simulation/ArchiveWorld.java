package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.status.ArchiveStatus;
import io.binlogrelay.storage.segment.Segment;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One seed's run of relays that share a bucket: half a minute of commits and faults, and then calm. The archive must become
 * whole, stay so while hours pass, and bring an empty relay to its end.
 */
final class ArchiveWorld implements SeededRun {
    private static final Duration THIRD = Duration.ofSeconds(10);
    private static final Duration OVER_AN_HOUR = Duration.ofMinutes(61);

    private static final String LEADS_ELSEWHERE = "does not lead to this store's oldest file";
    private static final Pattern NO_SOUND_START =
            Pattern.compile("history of server_id (\\d+) can be read from its start");

    /** These halts end by themselves, once the listing has caught up. */
    private static final Pattern LACKS_A_HISTORY =
            Pattern.compile("no history in the archive has all|but no history\\.|holds no archive, and");

    private final Scheduler scheduler;
    private final Scenario scenario;
    private final ArchiveSite site;
    private final ModelCluster cluster;
    private final boolean harmsObjects;
    private final boolean wipes;
    private final @Nullable Duration maxAge;
    private boolean calm;

    ArchiveWorld(long seed) {
        scheduler = new Scheduler(seed);
        scenario = Scenario.drawnForArchive(scheduler);
        harmsObjects = scheduler.oneIn(3);
        // A source that loses files keeps only what the relays lack, which may be less than the bucket lacks.
        wipes = !scenario.purges() && !scenario.renumbers() && !scheduler.oneIn(3);
        maxAge = scheduler.oneIn(4) ? Duration.ofSeconds(scheduler.random.nextInt(1, 15)) : null;
        site = new ArchiveSite(
                scheduler,
                scenario,
                new ArchiveSite.Settings(
                        Duration.ofMillis(
                                scheduler.anyOf(List.of(maxAge == null ? 500 : 100, maxAge == null ? 250 : 100))),
                        scheduler.oneIn(5) ? ArchiveConfig.Compression.NONE : ArchiveConfig.Compression.ZSTD,
                        scheduler.oneIn(12),
                        scheduler.oneIn(2) ? 0 : 16 << 20));
        cluster = site.cluster;
        for (int count = scheduler.random.nextInt(1, 4); count > 0; count--) {
            boolean reads = !site.relays.isEmpty() && !scenario.hasGenerations() && scheduler.oneIn(4);
            addRelay(reads ? ArchiveSide.Role.READS : ArchiveSide.Role.WRITES);
        }
        if (scheduler.oneIn(2)) {
            addRelay(ArchiveSide.Role.FOLLOWS);
        }
        List<RelayMachine> all = List.copyOf(site.relays);
        for (ModelClient.Kind kind : ModelClient.Kind.values()) {
            boolean byGtid = kind == ModelClient.Kind.REPLICA_BY_GTID;
            // After a failover, relays agree on GTIDs only.
            if (scenario.gtids() || !byGtid) {
                site.addClient(kind, byGtid || !scenario.hasGenerations() ? all : List.of(scheduler.anyOf(all)));
            }
        }
    }

    @Override
    public Scheduler scheduler() {
        return scheduler;
    }

    @Override
    public List<RelayMachine> relays() {
        return site.relays;
    }

    @Override
    public boolean excuses(RelayMachine relay, String error) {
        // An outdated listing may also hide the sound object that has replaced a damaged part.
        boolean mayBeTheListing = LACKS_A_HISTORY.matcher(error).find()
                || (harmsObjects && NO_SOUND_START.matcher(error).find());
        return (error.contains("cannot be fetched again") && relay.archive.explains(error))
                || (mayBeTheListing && site.bucket.listsStaleKeys())
                || hasCauseNotToStart(error)
                || hasLostItsWay(relay, error)
                || (growsFromBucket(relay)
                        && site.bucket.check.hasFloors()
                        && error.contains("have expired. Empty data_dir"));
    }

    @Override
    public void run() {
        CacheDice.seed(scheduler.random.nextLong());
        site.bucket.takeTime();
        repeat(Scheduler.SECOND, () -> calm, cluster::commit);
        repeat(Scheduler.SECOND, () -> calm, this::strike);
        repeat(8 * Scheduler.SECOND, () -> false, () -> site.relays.forEach(this::lookAfter));
        for (int third = 0; third < 3; third++) {
            site.pass(THIRD);
            if (scheduler.oneIn(5)) {
                site.leap(OVER_AN_HOUR);
            }
        }
        endFaults();
        awaitAgreement();

        scheduler.note("the sweeps");
        site.leap(maxAge == null && scheduler.oneIn(2) ? Duration.ofDays(8) : OVER_AN_HOUR);
        site.pass(Duration.ofSeconds(3));
        awaitAgreement();

        scheduler.note("the starts from the bucket");
        site.wipe(scheduler.anyOf(site.relays));
        RelayMachine fresh = addRelay(ArchiveSide.Role.FOLLOWS);
        site.addClient(
                        scenario.gtids() && (scenario.hasGenerations() || scheduler.oneIn(2))
                                ? ModelClient.Kind.REPLICA_BY_GTID
                                : ModelClient.Kind.REPLICA_BY_POSITION,
                        List.of(fresh))
                .calmDown();
        awaitAgreement();
    }

    @Override
    public String toString() {
        return "%s, %s, harmsObjects=%b, wipes=%b, maxAge=%s, roles=%s"
                .formatted(
                        scenario,
                        site.settings,
                        harmsObjects,
                        wipes,
                        maxAge,
                        site.relays.stream().map(relay -> relay.archive.role).toList());
    }

    private RelayMachine addRelay(ArchiveSide.Role role) {
        return site.addRelay(
                role,
                scheduler.oneIn(4) || comparesWithItsDisk(role) ? Scenario.KEEP_ALL : scenario.retention(),
                maxAge);
    }

    /** The relay that meets a restored source must hold the transactions to compare, and does not ask the bucket for them. */
    private boolean comparesWithItsDisk(ArchiveSide.Role role) {
        return role != ArchiveSide.Role.FOLLOWS && scenario.renumbering() == Scenario.Renumbering.BY_RESTORE;
    }

    private void repeat(long maxPauseNanos, BooleanSupplier over, Runnable work) {
        scheduler.after(scheduler.upTo(maxPauseNanos), () -> {
            if (!over.getAsBoolean()) {
                work.run();
                repeat(maxPauseNanos, over, work);
            }
        });
    }

    private void endFaults() {
        scheduler.note("the faults end");
        calm = true;
        site.bucket.heal();
        site.relays.forEach(RelayMachine::heal);
        site.clients.forEach(ModelClient::calmDown);
        cluster.catchUp();
        // Nobody reads a damaged part but those who start from the bucket. The file's record makes up for it.
        cluster.servers.forEach(ModelMysql::rotate);
        site.await(() -> {
            // Relays see each other only by their new parts.
            cluster.commit();
            List<ArchiveStatus.State> states = site.relays.stream()
                    .filter(relay -> relay.archive.role == ArchiveSide.Role.WRITES)
                    .map(relay -> relay.process == null
                            ? ArchiveStatus.State.STARTING
                            : relay.process.core.archiveStatus().state())
                    .filter(state -> state != ArchiveStatus.State.STANDBY)
                    .toList();
            return states.equals(List.of(ArchiveStatus.State.SHIPPING))
                    ? null
                    : "those that do not stand by are " + states + ": "
                            + site.relays.stream().map(site::lag).toList();
        });
        cluster.catchUp();
        cluster.commit();
        cluster.catchUp();
    }

    private void awaitAgreement() {
        site.await(() -> Stream.<Supplier<Stream<@Nullable String>>>of(
                        () -> site.relays.stream().map(site::lag),
                        () -> site.clients.stream().map(site::lack),
                        () -> site.relays.stream().map(site::unreadable))
                .map(lacks -> lacks.get().filter(Objects::nonNull).findFirst())
                .flatMap(Optional::stream)
                .findFirst()
                .orElse(null));
    }

    /** Does what the archive's status advises, if there is good cause for it. */
    private void lookAfter(RelayMachine relay) {
        if (relay.process != null
                && hasCauseNotToStart(relay.process.core.archiveStatus().reason())) {
            scheduler.count("objects restored for a start", relay);
            site.bucket.restoreHarmed();
            relay.restartAfter(() -> {});
            return;
        }
        if (relay.process != null
                && hasLostItsWay(relay, relay.process.core.archiveStatus().reason())) {
            scheduler.count("store that its history does not lead to", relay);
            if (scenario.purges() && relay.process.core.archiveStatus().reason().contains(LEADS_ELSEWHERE)) {
                scheduler.cutShort("the source may have purged what follows the old history, so " + relay
                        + " needs another server_id");
            } else {
                site.wipe(relay);
            }
            return;
        }
        if (relay.process == null || relay.view == null || !growsFromBucket(relay)) {
            return;
        }
        String reason = relay.process.core.archiveStatus().reason().toLowerCase(Locale.ROOT);
        if ((reason.contains("empty data_dir") || reason.contains("lacks the end")) && hasCauseToStop(relay, reason)) {
            scheduler.count("follower that cannot go on", relay + " " + reason);
            site.wipe(relay);
        }
    }

    /** For a store that grows from the bucket: what it needs next has expired, or may be lost. */
    private boolean hasCauseToStop(RelayMachine relay, String reason) {
        ModelFile file = cluster.fileOf(relay.view.active());
        ModelFile next = cluster.logOf(relay.view.active()).after(file);
        boolean leftBehind = reason.contains("no way to it") || reason.contains("yet to find");
        boolean expired = leftBehind ? hasExpiryReached(relay) : site.bucket.check.hasFloors();
        return expired || site.mayBeLost(file) || (next != null && site.mayBeLost(next)) || namesLostFile(reason);
    }

    /** A relay with a source does so until its restore is complete, and its files may expire if it is down meanwhile. */
    private static boolean growsFromBucket(RelayMachine relay) {
        return relay.archive.role == ArchiveSide.Role.FOLLOWS
                || relay.disk.size(ArchiveSide.FOLDER.resolve("restoring")) >= 0;
    }

    /** Whether a file has expired that ends with the relay's last transaction, or with a later one. */
    private boolean hasExpiryReached(RelayMachine relay) {
        long has = cluster.transactionsThrough(relay.view.active());
        return cluster.servers.stream()
                .anyMatch(server -> server.log.everyFile().stream()
                        .anyMatch(file ->
                                file.transactionsBefore() + file.transactions().size() >= has
                                        && site.bucket.check.hasExpired(server.log, file.name())));
    }

    private boolean hasCauseNotToStart(String reason) {
        Matcher halt = NO_SOUND_START.matcher(reason);
        return halt.find()
                ? site.bucket.check.isEachFileHarmed(Long.parseLong(halt.group(1)))
                : reason.contains("no sound file of any history") && site.bucket.check.isEachFileHarmed();
    }

    /**
     * On a full disk it has dropped files that neither the bucket nor its own folder has noted. Or it was wiped, and found
     * its history and no sound bytes. Or it has no GTIDs, and all its files have expired.
     */
    private boolean hasLostItsWay(RelayMachine relay, String reason) {
        if (reason.contains("shares no source and no GTID")) {
            Segment newest = relay.view.active();
            return !scenario.gtids() && site.expired.contains(cluster.fileOf(newest));
        }
        if (reason.contains("has a generation 1, from")) {
            return relay.archive.mayHaveSeenNoFiles;
        }
        return reason.contains(LEADS_ELSEWHERE) && relay.archive.hasUnnotedGap(relay);
    }

    private boolean namesLostFile(String reason) {
        return cluster.servers.stream()
                .anyMatch(server -> server.log.everyFile().stream()
                        .anyMatch(file ->
                                reason.contains(file.name() + " in " + server.log.uuid()) && site.mayBeLost(file)));
    }

    private void strike() {
        RelayMachine relay = scheduler.anyOf(site.relays);
        switch (scheduler.random.nextInt(24)) {
            case 0, 1, 2, 3 -> cluster.rotate();
            case 4 -> strikeSource();
            case 5, 6 -> site.network.strikeOne();
            case 7 -> site.bucket.goDown(scheduler.upTo(12 * Scheduler.SECOND), scheduler.oneIn(2) ? relay : null);
            case 8 -> site.bucket.loseReplies(scheduler.upTo(6 * Scheduler.SECOND));
            case 9 -> site.bucket.listStaleKeys(scheduler.upTo(8 * Scheduler.SECOND));
            case 10 -> {
                if (harmsObjects) {
                    site.bucket.harm();
                }
            }
            case 11 -> {
                if (wipes && scheduler.oneIn(3)) {
                    scheduler.count(Fault.WIPED_DISK, relay);
                    site.wipe(relay);
                }
            }
            case 12 -> {
                if (scenario.purges()) {
                    cluster.purge(safeOnRelays());
                }
            }
            case 13, 14 -> purge(relay);
            case 15, 16, 17, 18, 19 -> strike(relay);
            default -> {}
        }
    }

    private void strikeSource() {
        if (scenario.failovers()) {
            cluster.failOver();
        } else if (scenario.renumbers()
                && withSource()
                        .allMatch(relay -> relay.view != null
                                && (!comparesWithItsDisk(relay.archive.role)
                                        || (relay.process != null
                                                && relay.process.core.hasBinlog()
                                                && relay.view.archivedSegments().isEmpty()
                                                && site.expired.isEmpty()))
                                && cluster.fileOf(relay.view.active()).numbering()
                                        == cluster.servers.get(0).log.active().numbering())) {
            cluster.renumber(safeOnRelays());
        } else if (scheduler.oneIn(2)
                && (scenario.gtids()
                        || withSource()
                                .allMatch(relay -> relay.view != null
                                        && relay.process != null
                                        && relay.process.core.archiveStatus().end() != null))) {
            // Without GTIDs the source may come back with a new uuid. A relay that first meets it then cannot join.
            cluster.restart(wipes ? -1 : safeOnRelays());
        }
    }

    private void strike(RelayMachine relay) {
        RelayProcess process = relay.process;
        switch (process == null ? 0 : scheduler.random.nextInt(9)) {
            case 0, 1 -> relay.faults.killInsideDiskWork();
            case 2 -> relay.kill(scheduler.oneIn(2));
            case 3 -> relay.faults.failWrites();
            case 4 -> relay.faults.fill();
            case 5 -> relay.faults.stallInsideDiskWork();
            case 6 -> relay.faults.failReads();
            case 7 -> {
                if (process.core.hasBinlog()) {
                    relay.faults.pin(process.store.view().localSegments());
                }
            }
            // It then meets a failover at another place than the others.
            default -> site.network.disconnect(process, true);
        }
    }

    private void purge(RelayMachine relay) {
        if (relay.process != null && relay.process.core.hasBinlog() && !comparesWithItsDisk(relay.archive.role)) {
            Segment keep = scheduler.anyOf(relay.process.store.view().segments());
            scheduler.count("purge on a relay", relay + " to " + keep);
            relay.process.administer("PURGE BINARY LOGS TO '" + keep.servedName() + "'");
        }
    }

    private long safeOnRelays() {
        return withSource().mapToLong(RelayMachine::safeTransactions).min().orElseThrow();
    }

    private Stream<RelayMachine> withSource() {
        return site.relays.stream().filter(relay -> !relay.sources.isEmpty());
    }
}
