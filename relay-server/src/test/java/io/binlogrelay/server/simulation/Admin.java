package io.binlogrelay.server.simulation;

import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import org.jspecify.annotations.Nullable;

/**
 * Looks at a relay now and then, and does what its errors advise. It first makes sure that the error is right: a relay
 * may need an admin only if it has lost a file for good, or if its source can no longer give it what it lacks.
 */
final class Admin {
    private final Scheduler scheduler;
    private final Scenario scenario;
    private final ModelCluster cluster;
    private final RelayMachine relay;

    Admin(Scheduler scheduler, Scenario scenario, ModelCluster cluster, RelayMachine relay) {
        this.scheduler = scheduler;
        this.scenario = scenario;
        this.cluster = cluster;
        this.relay = relay;
    }

    void keepWatch() {
        scheduler.after(scheduler.random.nextLong(4 * Scheduler.SECOND), () -> {
            RelayProcess process = relay.process;
            if (process != null && !process.store.view().isEmpty()) {
                look(process);
            }
            keepWatch();
        });
    }

    /** Whether the relay has good cause to log the error. */
    boolean excuses(String error) {
        if (error.startsWith("The syncer has halted")) {
            return isCutOff() || (relay.parent != null && relay.parent.damage.explains(error));
        }
        return error.contains("cannot be fetched again") && relay.damage.explains(error);
    }

    private void look(RelayProcess process) {
        StoreView view = process.store.view();
        SyncerState state = process.syncer.status().state();
        if (view.segments().stream().anyMatch(segment -> needsBackup(view, segment))) {
            scheduler.count("restore from a backup", relay);
            relay.restartAfter(() -> relay.damage.restore(view));
        } else if ((state == SyncerState.HALTED || state == SyncerState.BACKOFF) && isCutOff()) {
            scheduler.count("child relay cut off", relay);
            relay.restartAfter(relay::emptyDataFolder);
        } else if (isRefusedByNewPrimary(process)) {
            scheduler.count("new primary that calls needed GTIDs purged", relay);
            cluster.failOverToLast();
        } else if (state == SyncerState.HALTED) {
            process.startSyncer();
        }
    }

    private boolean isRefusedByNewPrimary(RelayProcess process) {
        return scenario.failovers()
                && relay.parent == null
                && process.syncer.status().reason().contains("Choose a source that has them")
                && cluster.hasPurgedMoreThan(process.store.view().executed());
    }

    /** With one connection each try interrupts the stream, so the relay takes many minutes to give a file up. */
    private boolean needsBackup(StoreView view, Segment segment) {
        Segment.Damage damage = segment.damage();
        return damage != null
                && (damage.lost()
                        || (scenario.oneConnection()
                                && relay.parent == null
                                && !relay.damage.canBeSupplied(view, segment)));
    }

    private static boolean lacksUnlogged(StoreView child, @Nullable StoreView parent) {
        return parent != null && !child.executed().containsAll(parent.purged().from(ModelCluster.UNLOGGED.uuid()));
    }

    /**
     * The child has those transactions from an earlier source. But a client that starts in this generation would miss
     * them, and another generation would have a name that belongs to the parent.
     */
    private boolean lacksRepeats(StoreView child, @Nullable StoreView parent) {
        Segment oldest = parent == null ? null : parent.segments().get(0);
        return oldest != null
                && oldest.generation().number() == child.current().number()
                && cluster.transactionsThrough(child.active()) < cluster.transactionsBefore(oldest);
    }

    /**
     * With GTIDs a child can go on after a purged file, if it has all transactions that were in it. It cannot tell an
     * unlogged GTID that it has not heard of from one of those.
     */
    private boolean isCutOff() {
        RelayMachine parent = relay.parent;
        return parent != null
                && relay.view != null
                && parent.retention.hasRemoved(relay.view.active())
                && (!scenario.gtids()
                        || parent.retention.afterCutOff(relay) != null
                        || lacksUnlogged(relay.view, parent.view)
                        || lacksRepeats(relay.view, parent.view));
    }
}
