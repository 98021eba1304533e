package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.upstream.ingest.LagMeter;
import io.binlogrelay.server.upstream.ingest.SourceDump;
import io.binlogrelay.server.upstream.ingest.StoreAppender;
import io.binlogrelay.server.upstream.repair.RepairCopy;
import io.binlogrelay.server.upstream.repair.Repairer;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.disk.UnreadableException;
import io.binlogrelay.storage.segment.ServedName;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.time.InstantSource;
import java.util.UUID;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Settles the store, has {@link TrySync} plan the dump, and builds the request and the sink that the plan calls for. */
public final class DumpPreparer {
    /**
     * @param purpose for the status
     * @param outcome what the dump has shown; valid once its sink is done
     */
    public record Prepared(String purpose, SourceDump dump, Supplier<TrySyncOutcome> outcome) {}

    private final SourceConfig config;
    private final BinlogStore store;
    private final Repairer repairer;
    private final SyncerThreads threads;
    private final Counters counters;
    private final OperatorLog operatorLog;
    private final InstantSource clock;

    public DumpPreparer(
            SourceConfig config,
            BinlogStore store,
            Repairer repairer,
            SyncerThreads threads,
            Counters counters,
            OperatorLog operatorLog,
            InstantSource clock) {
        this.config = config;
        this.store = store;
        this.repairer = repairer;
        this.threads = threads;
        this.counters = counters;
        this.operatorLog = operatorLog;
        this.clock = clock;
    }

    /**
     * Writer thread only, so that the store's end is read behind whatever write the fenced session left there. Read any
     * earlier, it could be overtaken by a write that was stuck in the disk, and those bytes would be fetched twice.
     *
     * @throws SyncFailure if this source cannot be followed now
     */
    public Prepared prepare(Source source, TrySyncOutcome before, StoreAppender.Listener listener) throws IOException {
        assert threads.inWriter();
        DumpPlan plan = settleAndPlan(source, before);
        StoreView view = store.view();
        if (plan instanceof DumpPlan.Resume resume) {
            return proveLastEvent(source, resume.origin(), appender(source, resume.origin(), listener));
        }
        if (plan instanceof DumpPlan.ProveOnly prove) {
            return proveLastEvent(source, prove.origin(), null);
        }
        if (plan instanceof DumpPlan.ResumeAfterPurge resume) {
            Origin origin = resume.origin();
            return proving(
                    "going on at the source's oldest file, since it has purged " + view.active(),
                    origin,
                    new AfterPurgeProof(store, origin, resume.byGtids(), resume.evidence()),
                    appender(source, origin, listener));
        }
        if (plan instanceof DumpPlan.BeginGeneration begin) {
            warnIfNamesFall(view, begin);
            return proving(
                    "beginning generation " + begin.number() + " with server "
                            + begin.origin().uuid(),
                    begin.origin(),
                    new NewGenerationProof(store, begin, source.facts().variables()),
                    appender(source, begin.origin(), listener));
        }
        if (plan instanceof DumpPlan.Survey planned) {
            // A first start never reads the whole binlog, since the source could purge its oldest file each time.
            boolean inOrder =
                    view.isEmpty() || !"OFF".equals(source.facts().variables().get("binlog_order_commits"));
            GtidSurvey survey = new GtidSurvey(planned, source.facts().files(), inOrder);
            String file = planned.file().isEmpty() ? "" : planned.origin().nameToAsk(planned.file());
            return new Prepared(
                    planned.stored() != null && !view.isEmpty()
                            ? "finding where the new source " + source.endpoint() + " goes on"
                            : "finding which GTIDs the source logged before "
                                    + (file.isEmpty() ? "the first file to copy" : file),
                    SourceDump.oneShot(new Position(file, Position.FIRST_OFFSET), planned.stored(), survey),
                    survey::outcome);
        }
        if (plan instanceof DumpPlan.TryFirstFile planned) {
            FirstTransaction first = new FirstTransaction(planned, operatorLog);
            return new Prepared(
                    "reading the first transaction to copy",
                    SourceDump.oneShot(new Position(planned.file(), Position.FIRST_OFFSET), null, first),
                    first::outcome);
        }
        if (plan instanceof DumpPlan.Compare compare) {
            TransactionComparison comparison =
                    new TransactionComparison(view, store.reader(), source.facts(), compare.gtids());
            return new Prepared(
                    "comparing the source's new binlog with the stored transactions",
                    SourceDump.oneShot(new Position("", Position.FIRST_OFFSET), comparison.excluded(), comparison),
                    () -> new TrySyncOutcome.SameTransactions(compare.origin().uuid()));
        }
        if (plan instanceof DumpPlan.RepairActiveFile repair) {
            RepairCopy copy = repairer.copyOfActiveFile();
            return new Prepared(copy.purpose(), copy.from(repair.origin()), () -> TrySyncOutcome.NONE);
        }
        throw ((DumpPlan.Refuse) plan).failure();
    }

    private DumpPlan settleAndPlan(Source source, TrySyncOutcome before) throws IOException {
        repairer.installReadyCopy();
        try {
            store.writer().settle();
        } catch (UnreadableException e) {
            // The active file cannot be opened, so nothing but a new copy of it lets the writer go on.
            if (TrySync.planWithRepair(store.view(), source, config, before)
                    instanceof DumpPlan.RepairActiveFile plan) {
                return plan;
            }
            throw e;
        }
        return store.repairs().activeComesFirst()
                ? TrySync.planWithRepair(store.view(), source, config, before)
                : TrySync.plan(store.view(), source, config, before);
    }

    private Prepared proveLastEvent(Source source, Origin origin, @Nullable StoreAppender appender) throws IOException {
        StoreView view = store.view();
        UUID stored = view.active().generation().manifest().uuid();
        if (!origin.viaRelay() && !origin.uuid().equals(stored)) {
            operatorLog.warn(
                    "The source's uuid has changed from %s to %s. The relay goes on if it still has the stored file"
                            .formatted(stored, origin.uuid()));
        }
        return proving(
                "proving that the source still has " + view.end(),
                origin,
                new LastEventProof(
                        store.reader(), view.active(), origin, source.facts().files()),
                appender);
    }

    /** @param appender null for a one-shot dump that ends with the proof */
    private static Prepared proving(
            String purpose, Origin origin, ResumeProof proof, @Nullable StoreAppender appender) {
        ProvingSink sink = new ProvingSink(origin, proof, appender);
        Position from = new Position(
                origin.nameToAsk(proof.start().file()), proof.start().offset());
        return new Prepared(
                purpose,
                appender == null ? SourceDump.oneShot(from, null, sink) : SourceDump.streaming(from, sink),
                sink::outcome);
    }

    private StoreAppender appender(Source source, Origin origin, StoreAppender.Listener listener) {
        LagMeter lag = new LagMeter(store, source.facts(), origin, config.heartbeatPeriod(), threads, clock);
        return new StoreAppender(store, source, origin, lag, threads, counters, listener);
    }

    /** Only generation 1 has plain names, so only the step from there can lead to a name that sorts lower. */
    private void warnIfNamesFall(StoreView view, DumpPlan.BeginGeneration plan) {
        if (view.isEmpty() || view.active().generation().number() != 1) {
            return;
        }
        String next = ServedName.qualified(plan.number(), plan.manifest().firstUuid(), plan.file())
                .toString();
        if (view.active().name().compareTo(next) > 0) {
            operatorLog.warn(("The new source's file names sort below %s. A position-based replica with parallel"
                            + " workers may not start again if it is stopped just after the switch: let it run until its"
                            + " Relay_Source_Log_File is a new name")
                    .formatted(view.active()));
        }
    }
}
