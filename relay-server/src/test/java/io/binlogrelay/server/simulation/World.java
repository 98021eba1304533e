package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.status.SyncerStatus;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One seed's run: half a minute of commits and faults, then calm, after which everybody must have everything. */
final class World implements SeededRun {
    private static final long FAULTS_NANOS = 30 * Scheduler.SECOND;
    private static final int RECOVERY_SECONDS = 120;

    private final Scheduler scheduler;
    private final Scenario scenario;

    private final Network network;
    private final ModelCluster cluster;
    private final List<RelayMachine> relays = new ArrayList<>();
    private final List<ModelClient> clients = new ArrayList<>();
    private final List<Reader> readers = new ArrayList<>();
    private final List<Admin> admins = new ArrayList<>();
    private boolean calm;

    World(long seed) {
        scheduler = new Scheduler(seed);
        scenario = Scenario.drawn(scheduler);
        network = new Network(scheduler);
        cluster = new ModelCluster(scheduler, scenario, network);
        if (scenario.renumbering() == Scenario.Renumbering.BY_LOG_BIN) {
            // If nothing is left of a stored file, only the time tells it from a later one of the same name.
            cluster.servers.forEach(
                    server -> server.log.dateFilesBy(() -> scheduler.instant().getEpochSecond()));
        }

        RelayMachine parent = null;
        for (int number = 1; number <= scenario.depth(); number++) {
            parent = addRelay(number, parent, number == scenario.depth() || scenario.parentsHaveLimits());
        }
        List<RelayMachine> chain = List.copyOf(relays);
        if (scenario.twin()) {
            addRelay(9, null, true);
        }
        for (ModelClient.Kind kind : ModelClient.Kind.values()) {
            boolean byGtid = kind == ModelClient.Kind.REPLICA_BY_GTID;
            // After a failover, independent relays agree on GTIDs only.
            List<RelayMachine> reachable = byGtid || !scenario.hasGenerations() ? relays : chain;
            for (int i = 0; i < 2 && (scenario.gtids() || !byGtid); i++) {
                clients.add(scheduler.add(
                        new ModelClient(scheduler, scenario, network, cluster, reachable, kind, 100 + clients.size())));
            }
        }
        readers.addAll(clients);
        readers.addAll(relays);
    }

    @Override
    public Scheduler scheduler() {
        return scheduler;
    }

    @Override
    public List<RelayMachine> relays() {
        return relays;
    }

    @Override
    public boolean excuses(RelayMachine relay, String error) {
        return admins.get(relays.indexOf(relay)).excuses(error);
    }

    @Override
    public String toString() {
        return scenario.toString();
    }

    @Override
    public void run() {
        CacheDice.seed(scheduler.random.nextLong());
        admins.forEach(Admin::keepWatch);
        repeat(Scheduler.SECOND, cluster::commit);
        repeat(Scheduler.SECOND, this::strike);
        scheduler.runFor(FAULTS_NANOS);

        scheduler.note("the faults end");
        calm = true;
        relays.forEach(RelayMachine::heal);
        clients.forEach(ModelClient::calmDown);
        cluster.catchUp();
        cluster.commit();
        cluster.catchUp();
        awaitAgreement();

        // A relay syncs within a second or so, whether or not it is asked to. It may still change sources meanwhile.
        List<@Nullable Position> ends = List.of();
        for (int round = 0; !ends.equals(ends()); round++) {
            scheduler.require(round < 5, () -> "the stores keep changing although nothing is committed: " + ends());
            ends = ends();
            scheduler.runFor(3 * Scheduler.SECOND);
        }
        for (RelayMachine relay : relays) {
            if (scheduler.failure() == null) {
                relay.stop(true);
                relay.step();
                String lack = relay.damage.isNone() ? lack(relay) : null;
                if (lack != null) {
                    scheduler.fail(new AssertionError("after a power cut at rest, " + lack));
                }
            }
        }
    }

    private List<@Nullable Position> ends() {
        return relays.stream()
                .<@Nullable Position>map(relay -> relay.view == null ? null : relay.view.end())
                .toList();
    }

    private RelayMachine addRelay(int number, @Nullable RelayMachine parent, boolean hasLimits) {
        // The relay that meets a restored source must hold transactions to compare.
        boolean keepsAll = !hasLimits || (parent == null && scenario.renumbering() == Scenario.Renumbering.BY_RESTORE);
        RetentionCheck retention =
                new RetentionCheck(scheduler, cluster, readers, keepsAll ? Scenario.KEEP_ALL : scenario.retention());
        RelayMachine relay = new RelayMachine(scheduler, scenario, network, cluster, number, parent, retention, null);
        relays.add(relay);
        admins.add(new Admin(scheduler, scenario, cluster, relay));
        return relay;
    }

    private void repeat(long maxPauseNanos, Runnable work) {
        scheduler.after(scheduler.upTo(maxPauseNanos), () -> {
            if (!calm) {
                work.run();
                repeat(maxPauseNanos, work);
            }
        });
    }

    private void strike() {
        switch (scheduler.random.nextInt(24)) {
            case 0, 1 -> cluster.rotate();
            case 2 -> {
                if (scenario.failovers() && scheduler.oneIn(3)) {
                    cluster.failOver();
                } else if (scenario.unlogged() && scheduler.oneIn(2)) {
                    cluster.executeUnlogged();
                } else if (scenario.renumbers() && scheduler.oneIn(2)) {
                    renumber();
                } else if (scenario.failedStarts() || scheduler.oneIn(3)) {
                    cluster.restart(safeOnRelays());
                }
            }
            case 3 -> scheduler.anyOf(cluster.servers).disturbDumps();
            case 4, 5, 6, 7, 8, 9, 10, 11 -> network.strikeOne();
            case 12, 13 -> purge();
            case 14, 15, 16 -> tamper();
            default -> strike(scheduler.anyOf(relays));
        }
    }

    private void strike(RelayMachine relay) {
        RelayProcess process = relay.process;
        if (process == null) {
            relay.faults.killInsideDiskWork();
            return;
        }
        switch (scheduler.random.nextInt(15)) {
            case 0 -> relay.kill(scheduler.oneIn(2));
            case 1, 2 -> relay.faults.killInsideDiskWork();
            case 3 -> relay.faults.failWrites();
            case 4 -> relay.faults.fill();
            case 5 ->
                scheduler.anyOf(List.of(process.readers, process.writer)).stall(scheduler.upTo(4 * Scheduler.SECOND));
            case 6, 7 -> relay.faults.stallInsideDiskWork();
            case 8 -> {
                // The link dies while a write hangs, so the next session begins before the last has ended.
                relay.faults.stallInsideDiskWork();
                scheduler.after(scheduler.random.nextLong(Scheduler.SECOND), () -> network.disconnect(process, false));
            }
            case 9 -> process.startSyncer();
            case 10 -> process.syncer.resetSource();
            case 11, 12 -> relay.faults.failReads();
            case 13 -> {
                if (!process.store.view().isEmpty()) {
                    relay.faults.pin(process.store.view().segments());
                }
            }
            default -> process.pauseSyncer(scheduler.upTo(Scheduler.SECOND));
        }
    }

    private void purge() {
        RelayMachine relay = scheduler.anyOf(relays);
        if (!scenario.purges()
                || relay.process == null
                || relay.process.store.view().isEmpty()) {
            return;
        }
        long onRelays = safeOnRelays();
        long onClients = clients.stream()
                .mapToLong(client -> client.ledger.transactions)
                .min()
                .orElseThrow();
        cluster.purge(onRelays);
        relay.purge(Math.min(onRelays, onClients));
    }

    private void renumber() {
        int numbering = cluster.servers.get(0).log.active().numbering();
        if (relays.stream()
                .allMatch(relay -> relay.view != null
                        && cluster.fileOf(relay.view.active()).numbering() == numbering)) {
            cluster.renumber(safeOnRelays());
        }
    }

    private long safeOnRelays() {
        return relays.stream().mapToLong(RelayMachine::safeTransactions).min().orElseThrow();
    }

    private void tamper() {
        RelayMachine relay = scheduler.anyOf(relays);
        RelayProcess process = relay.process;
        if (scenario.tampering() && process != null && !process.store.view().isEmpty() && !process.writer.isBusy()) {
            relay.damage.inflict(process);
        }
    }

    private void awaitAgreement() {
        String lack = null;
        for (int second = 0; second < RECOVERY_SECONDS && scheduler.failure() == null; second++) {
            scheduler.runFor(Scheduler.SECOND);
            lack = Stream.concat(
                            relays.stream().map(this::lackOrIdleness),
                            clients.stream().map(this::lack))
                    .filter(Objects::nonNull)
                    .findFirst()
                    .orElse(null);
            if (lack == null) {
                return;
            }
        }
        scheduler.fail(new AssertionError(RECOVERY_SECONDS + " s after the last fault, " + lack));
    }

    private @Nullable String lack(ModelClient client) {
        if (client.missesUnlogged()) {
            return client + " has not been refused for lacking " + cluster.unlogged();
        }
        return client.ledger.transactions == cluster.history.size() ? null : client.ledger + " lacks transactions";
    }

    private @Nullable String lackOrIdleness(RelayMachine relay) {
        if (relay.process == null) {
            return relay + " is down";
        }
        SyncerStatus status = relay.process.syncer.status();
        return status.state() == SyncerState.STREAMING
                ? lack(relay)
                : relay + " is " + status.state() + ": " + status.reason();
    }

    /** Reading every file also brings damage to light that no client has met. */
    private @Nullable String lack(RelayMachine relay) {
        StoreView view = relay.process.store.view();
        Segment undeleted = relay.retention.undeleted(relay.disk);
        if (undeleted != null) {
            return relay + " has not deleted " + undeleted + ", which retention removed";
        }
        ModelFile end = cluster.logOf(view.active()).active();
        if (cluster.fileOf(view.active()) != end || view.active().size() != end.size()) {
            return relay + " ends at " + view.end() + ", its source at " + end + ":" + end.size();
        }
        for (Segment segment : view.segments()) {
            ModelLog log = cluster.logOf(segment);
            ModelFile file = cluster.fileOf(segment);
            byte[] source = file.bytes();
            boolean left =
                    segment.next() != null && !segment.next().generation().equals(segment.generation());
            // The source may have purged a file before the relay had its closing event.
            boolean purged = (!log.files().contains(file) || relay.ancestorHasRemoved(segment))
                    && file.transactions().stream().allMatch(placed -> placed.end() <= segment.size());
            boolean torn = cluster.servers.get(0).tornFiles.contains(file)
                    && file.transactions().stream().allMatch(placed -> placed.end() <= segment.size());
            boolean whole = !left && !purged && !torn;
            try {
                byte[] stored = ModelMirror.read(relay.process.store, segment);
                if (!Arrays.equals(stored, whole ? source : Arrays.copyOf(source, stored.length))) {
                    scheduler.fail(new AssertionError(relay + " has other bytes than the source in " + segment));
                }
            } catch (IOException e) {
                return relay + " cannot read " + e.getMessage();
            }
            if (segment.damage() != null) {
                return relay + " has " + segment.damage();
            }
        }
        return null;
    }
}
