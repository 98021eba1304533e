package io.binlogrelay.server.simulation;

import static java.util.Objects.requireNonNull;

import com.exceptionfactory.jagged.x25519.X25519KeyPairGenerator;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.server.archive.object.AgeKeys;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.status.ArchiveStatus;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.status.SyncerStatus;
import io.binlogrelay.server.threads.DiskJob;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Sources, a bucket, and the relays and clients that are added to them. Seeds and scripted tests both run on one. */
final class ArchiveSite {
    /** What all relays have in {@code [archive]}. */
    record Settings(Duration interval, ArchiveConfig.Compression compression, boolean encrypted, long cacheBytes) {}

    private static final int PATIENCE_SECONDS = 240;
    private static final AgeKeys KEYS = newKeys();

    final Scheduler scheduler;
    final Scenario scenario;
    final Settings settings;
    final AgeKeys keys;
    final Network network;
    final ModelCluster cluster;
    final ModelBucket bucket;
    final List<RelayMachine> relays = new ArrayList<>();
    final List<ModelClient> clients = new ArrayList<>();

    /** The files that a relay has lost before they had a record: to min_free_disk, or with its disk. */
    final Set<ModelFile> dropped = new HashSet<>();

    /**
     * How many of the first transactions a relay had dropped when it started with an {@link ArchiveSide#hasUnnotedGap
     * unnoted gap}. Its binlog may then begin behind them, and so may that of any relay that starts from its history.
     */
    long mayForget;

    /** The files that a relay has taken off its list. */
    final Set<ModelFile> expired = new HashSet<>();

    ArchiveSite(Scheduler scheduler, Scenario scenario, Settings settings) {
        this.scheduler = scheduler;
        this.scenario = scenario;
        this.settings = settings;
        keys = settings.encrypted() ? KEYS : AgeKeys.NONE;
        network = new Network(scheduler);
        cluster = new ModelCluster(scheduler, scenario, network);
        cluster.servers.forEach(
                server -> server.log.dateFilesBy(() -> scheduler.instant().getEpochSecond()));
        bucket = new ModelBucket(scheduler, new BucketCheck(scheduler, cluster, keys));
    }

    /** Its server_id is higher than those before it. */
    RelayMachine addRelay(ArchiveSide.Role role, RelayConfig.Retention limits, @Nullable Duration maxAge) {
        RelayMachine relay = new RelayMachine(
                scheduler,
                scenario,
                network,
                cluster,
                relays.size() + 1,
                null,
                new RetentionCheck(scheduler, cluster, List.of(), limits),
                new ArchiveSide(this, role, maxAge));
        relays.add(relay);
        return relay;
    }

    ModelClient addClient(ModelClient.Kind kind, List<RelayMachine> reachable) {
        ModelClient client =
                new ModelClient(scheduler, scenario, network, cluster, reachable, kind, 100 + clients.size());
        // With no file name it would be given the oldest that is left, and miss the rest without an error.
        client.ledger.seed(new RetentionCheck.FileStart(ModelCluster.FIRST_FILE, 0));
        clients.add(scheduler.add(client));
        return client;
    }

    /** The relay comes back with an empty disk. */
    void wipe(RelayMachine relay) {
        if (relay.view != null && relay.archive.role == ArchiveSide.Role.WRITES) {
            relay.view.segments().stream()
                    .filter(file ->
                            file.place().isOnDisk() && !bucket.check.hasRecord(cluster.fileOf(file), file.size()))
                    .forEach(file -> dropped.add(cluster.fileOf(file)));
        }
        relay.archive.onWipe();
        relay.restartAfter(relay::emptyDataFolder);
        if (scenario.hasGenerations() && scenario.gtids()) {
            clients.forEach(client -> client.forgetPositionAt(relay));
        }
    }

    boolean mayBeLost(ModelFile file) {
        return dropped.contains(file) || bucket.check.isHarmed(file);
    }

    /** @param lack says what is still missing; null if nothing is */
    void await(Supplier<@Nullable String> lack) {
        String missing = null;
        for (int second = 0; second < PATIENCE_SECONDS; second++) {
            pass(Duration.ofSeconds(1));
            missing = lack.get();
            if (missing == null) {
                return;
            }
        }
        String last = missing;
        scheduler.require(false, () -> "after " + PATIENCE_SECONDS + " s without a fault, " + last);
    }

    /** Throws the run's failure, if it has one by then. */
    void pass(Duration time) {
        scheduler.runFor(time.toNanos());
        Throwable failure = scheduler.failure();
        if (failure != null) {
            throw new AssertionError(failure.getMessage(), failure);
        }
    }

    /** No write takes that long, so those that are under way land first. */
    void leap(Duration time) {
        bucket.landLateWrites();
        scheduler.leap(time);
    }

    /** Runs the job as a dump's read would be, and waits for it. */
    <T> T call(RelayMachine relay, DiskJob<T> job) throws IOException {
        RelayProcess process = relay.process;
        CompletableFuture<T> result = DiskJob.submit(process.readers, job);
        while (!result.isDone() && relay.process == process) {
            pass(Duration.ofMillis(1));
        }
        try {
            return requireNonNull(result.getNow(null), "the relay has died");
        } catch (CompletionException e) {
            if (e.getCause() instanceof IOException failure) {
                throw failure;
            }
            throw e;
        }
    }

    /** What keeps the relay from being level with its source and with the archive; null if nothing does. */
    @Nullable
    String lag(RelayMachine relay) {
        if (relay.process == null) {
            return relay + " is down";
        }
        SyncerStatus syncer = relay.process.syncer.status();
        ArchiveStatus archive = relay.process.core.archiveStatus();
        if (syncer.state() != SyncerState.STREAMING) {
            return relay + " is " + syncer.state() + ": " + syncer.reason();
        }
        if (!archive.reason().isEmpty() || archive.state() == ArchiveStatus.State.STARTING) {
            return relay + " has " + archive;
        }
        StoreView view = relay.process.store.view();
        ModelFile end = cluster.logOf(view.active()).active();
        if (cluster.fileOf(view.active()) != end
                || view.active().size() != end.size()
                || cluster.transactionsThrough(view.active()) < cluster.history.size()) {
            return relay + " ends at " + view.end() + ", its source at " + end + ":" + end.size();
        }
        if (relay.archive.role != ArchiveSide.Role.WRITES) {
            return null;
        }
        return archive.lagBytes() > 0
                ? relay + " has " + archive
                : view.segments().stream()
                        .filter(file -> file.next() != null
                                && file.damage() == null
                                && !bucket.check.hasFloors()
                                && !bucket.check.hasRecord(cluster.fileOf(file), file.size()))
                        .map(file -> relay + " has no record of " + file)
                        .findFirst()
                        .orElse(null);
    }

    /** Reads every file of the relay, which also brings damage to light. Null if each is the source's, or lost with good cause. */
    @Nullable
    String unreadable(RelayMachine relay) {
        BinlogStore store = relay.process.store;
        String lack = null;
        for (Segment file : store.view().segments()) {
            ModelFile original = cluster.fileOf(file);
            try {
                byte[] stored = call(relay, () -> ModelMirror.read(store, file));
                scheduler.require(
                        Arrays.equals(stored, Arrays.copyOf(original.bytes(), stored.length)),
                        () -> relay + " has other bytes than the source in " + file);
                scheduler.require(
                        file.next() == null
                                || file.endsGeneration()
                                || original.transactions().stream().allMatch(placed -> placed.end() <= stored.length),
                        () -> relay + " lacks the end of " + file);
            } catch (IOException e) {
                Segment.Damage damage = file.damage();
                if (damage == null || !damage.lost() || bucket.check.hasSoundRecord(original, file.size())) {
                    lack = relay + " cannot read " + file + ": " + e.getMessage();
                }
            }
        }
        Segment oldest = store.view().segments().get(0);
        scheduler.require(
                relay.archive.mayBeginWith(oldest) || bucket.check.hasFloors(),
                () -> relay + " begins with " + oldest + ", and nothing has expired");
        return lack;
    }

    @Nullable
    String lack(ModelClient client) {
        return client.ledger.transactions == cluster.history.size() ? null : client.ledger + " lacks transactions";
    }

    private static AgeKeys newKeys() {
        try {
            return AgeKeys.parse(
                    new X25519KeyPairGenerator().generateKeyPair().getPrivate().toString());
        } catch (IOException | GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }
}
