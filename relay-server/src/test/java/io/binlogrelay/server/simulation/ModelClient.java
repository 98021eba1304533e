package io.binlogrelay.server.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.ServedName;
import io.binlogrelay.storage.segment.StoreView;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A replica or a CDC library. It reconnects for ever, to any of its relays, and may be refused only with good cause. */
final class ModelClient implements Scheduler.Actor, Network.Receiver, Reader {
    enum Kind {
        REPLICA_BY_GTID,
        /** Resumes at any event, and keeps the open transaction. */
        REPLICA_BY_POSITION,
        /** Resumes at any event, and has forgotten its table maps. */
        LIBRARY
    }

    private static final long READ_TIMEOUT_NANOS = 3 * Scheduler.SECOND;
    private static final Pattern AMBIGUOUS = Pattern.compile("could mean (zz-0001-\\S+):(\\d+) or ");

    private static final Pattern CUT_SHORT =
            Pattern.compile("A second failover cut (\\S+) short.* has ([-0-9a-f]{36}(?::tag)?:\\d+)");
    private static final Pattern PURGED = Pattern.compile("purged|Could not find first log file name");

    final Ledger ledger;

    private final int serverId;
    private final Scheduler scheduler;
    private final Scenario scenario;
    private final Network network;
    private final ModelCluster cluster;
    private final List<RelayMachine> relays;

    private Kind kind;
    private long movedNanos;

    /** What it has been told of the transactions that the source does not log, and has got elsewhere. */
    private GtidSet unlogged = GtidSet.EMPTY;

    private RelayMachine relay;
    private @Nullable Connection connection;
    private final ByteBuf received = Unpooled.buffer();
    private int sequence;
    private long dueNanos;

    /** It hangs up after so many more events. */
    private int patience;

    private boolean calm;

    ModelClient(
            Scheduler scheduler,
            Scenario scenario,
            Network network,
            ModelCluster cluster,
            List<RelayMachine> relays,
            Kind kind,
            int serverId) {
        this.scheduler = scheduler;
        this.scenario = scenario;
        this.network = network;
        this.cluster = cluster;
        this.relays = relays;
        this.kind = kind;
        this.serverId = serverId;
        this.ledger = new Ledger(scheduler, cluster.history, kind + " " + serverId);
        this.relay = scheduler.anyOf(relays);
        this.dueNanos = scheduler.upTo(20 * Scheduler.SECOND);
        if (scenario.hasLimits() || (scenario.tampering() && scenario.purges())) {
            // With no file name it would be given the oldest that is left, and miss the rest without an error.
            ledger.seed(new RetentionCheck.FileStart(ModelCluster.FIRST_FILE, 0));
        }
    }

    @Override
    public long serverId() {
        return serverId;
    }

    @Override
    public long movedNanos() {
        return movedNanos;
    }

    @Override
    public boolean isBefore(RetentionCheck.FileStart start) {
        if (kind == Kind.REPLICA_BY_GTID) {
            return ledger.transactions < start.transactions();
        }
        ServedName own = ServedName.parse(ledger.realPosition().file());
        return Comparator.comparingInt(ServedName::generation)
                        .thenComparing(ServedName::file)
                        .compare(own, ServedName.parse(start.servedName()))
                < 0;
    }

    /** Whether it goes by GTID and lacks transactions that no dump can bring, without having been refused for that. */
    boolean missesUnlogged() {
        return kind == Kind.REPLICA_BY_GTID && !unlogged.containsAll(cluster.unlogged());
    }

    /** Its only relay may have taken over another relay's generations, in which its position means nothing. */
    void forgetPositionAt(RelayMachine wiped) {
        if (relays.equals(List.of(wiped))) {
            if (connection != null) {
                hangUp();
            }
            kind = Kind.REPLICA_BY_GTID;
        }
    }

    void calmDown() {
        calm = true;
    }

    @Override
    public long dueNanos() {
        return dueNanos;
    }

    @Override
    public void step() {
        if (connection != null) {
            hangUp();
            return;
        }
        if (scheduler.oneIn(3)) {
            relay = scheduler.anyOf(relays);
        }
        connection = network.connect(this, relay.host, this);
        if (connection == null) {
            onClosed();
            return;
        }
        if (scheduler.oneIn(4)) {
            ledger.rollBack();
        }
        boolean byGtid = kind == Kind.REPLICA_BY_GTID;
        ledger.beginDump(byGtid, kind != Kind.LIBRARY);
        DumpRequest request = byGtid
                ? new DumpRequest(0, serverId, "", 4, ledger.executed.union(unlogged))
                : new DumpRequest(0, serverId, ledger.position.file(), ledger.position.offset(), null);
        if (ledger.insideTransaction()) {
            scheduler.count("resume inside a transaction", ledger + " from " + relay);
        } else {
            scheduler.note(ledger + " asks " + relay);
        }
        received.clear();
        sequence = 1;
        patience = scheduler.random.nextInt(1, scheduler.oneIn(2) ? 8 : 600);
        dueNanos = scheduler.nanoTime() + READ_TIMEOUT_NANOS;
        String program = kind == Kind.LIBRARY ? "" : "mysqld";
        connection.request(session -> session.query(
                "SET @source_binlog_checksum = 'CRC32', @source_heartbeat_period = 700000000", reply -> {}));
        connection.request(session -> session.dump(request, program));
    }

    @Override
    public void onBytes(byte[] bytes) {
        dueNanos = scheduler.nanoTime() + READ_TIMEOUT_NANOS;
        received.discardSomeReadBytes().writeBytes(bytes);
        while (connection != null
                && received.readableBytes() >= 4
                && received.readableBytes() >= 4 + received.getUnsignedMediumLE(received.readerIndex())) {
            byte[] body = new byte[received.readUnsignedMediumLE() - 1];
            scheduler.require(received.readByte() == (byte) sequence++, () -> ledger + " got a wrong sequence id");
            boolean isEvent = received.readByte() == 0;
            received.readBytes(body);
            if (isEvent) {
                ledger.accept(body);
            } else {
                onRefusal(new String(body, UTF_8));
            }
            // As with MySQL, only a new request can be refused for what the source does not log.
            if (!isEvent || (--patience == 0 && !calm) || (calm && missesUnlogged() && scheduler.oneIn(4))) {
                hangUp();
            }
        }
    }

    @Override
    public void onClosed() {
        connection = null;
        dueNanos = scheduler.nanoTime()
                + scheduler.upTo(!calm && scheduler.oneIn(10) ? 10 * Scheduler.SECOND : Scheduler.SECOND);
    }

    @Override
    public String toString() {
        return ledger.toString();
    }

    private void hangUp() {
        connection.closeByClient();
        onClosed();
    }

    /** For each refusal that is right, it does what the message tells an operator to do. */
    private void onRefusal(String message) {
        Matcher ambiguous = AMBIGUOUS.matcher(message);
        boolean mayRefuseInside = scenario.midTransaction() == RelayConfig.MidTransaction.REFUSE
                || (!scenario.gtids() && kind == Kind.REPLICA_BY_POSITION);
        Matcher cutShort = CUT_SHORT.matcher(message);
        RetentionCheck.FileStart afterLoss = relay.archive == null ? null : relay.archive.afterLoss(this, message);
        RetentionCheck.FileStart afterCutOff =
                relay.archive == null ? relay.retention.afterCutOff(this) : relay.archive.afterExpired(this);
        if (afterCutOff == null && kind == Kind.REPLICA_BY_GTID) {
            afterCutOff = relay.retention.afterGap(this, relay.neverHad());
        }
        RetentionCheck.FileStart fileAfterSkipped =
                relay.afterSkipped(ledger.realPosition().file());
        if (message.contains("is inside transaction") && ledger.insideTransaction() && mayRefuseInside) {
            scheduler.count("refused inside a transaction", ledger);
            ledger.rollBack();
        } else if (ambiguous.find() && scenario.hasGenerations()) {
            scheduler.count("ambiguous name", ledger);
            ledger.qualify(ambiguous.group(1));
        } else if (kind != Kind.REPLICA_BY_GTID && isBeyondItsGeneration()) {
            scheduler.count("position lost with an old source", ledger);
            kind = Kind.REPLICA_BY_GTID;
            movedNanos = scheduler.nanoTime();
        } else if (kind != Kind.REPLICA_BY_GTID && PURGED.matcher(message).find() && isInGenerationLeftOut()) {
            scheduler.count("position in a generation that a child relay left out", ledger);
            kind = Kind.REPLICA_BY_GTID;
            movedNanos = scheduler.nanoTime();
        } else if (kind != Kind.REPLICA_BY_GTID
                && cutShort.find()
                && mayLack(ServedName.parse(cutShort.group(1)), GtidSet.parse(cutShort.group(2)))) {
            scheduler.count("position in a generation that was cut short", ledger);
            kind = Kind.REPLICA_BY_GTID;
            movedNanos = scheduler.nanoTime();
        } else if (message.contains("copy is damaged") && relay.damage.explains(message)) {
            scheduler.count("refused for a lost file", ledger);
        } else if (afterLoss != null) {
            scheduler.count("refused for a gap in the archive", ledger);
            // By GTID it may need the lost file for more than the next one's head shows.
            int skipped = Math.min(cluster.history.size(), Math.max(afterLoss.transactions(), ledger.transactions + 1));
            ledger.seed(
                    kind == Kind.REPLICA_BY_GTID
                            ? new RetentionCheck.FileStart(afterLoss.servedName(), skipped)
                            : afterLoss);
            movedNanos = scheduler.nanoTime();
        } else if (missesUnlogged()
                && message.contains(ModelCluster.UNLOGGED.uuid().toString())
                && PURGED.matcher(message).find()) {
            scheduler.count("refused for a GTID that is not logged", ledger);
            unlogged = cluster.unlogged();
        } else if (afterCutOff != null && PURGED.matcher(message).find()) {
            scheduler.count("cut off by retention", ledger);
            ledger.seed(afterCutOff);
            movedNanos = scheduler.nanoTime();
        } else if (kind == Kind.REPLICA_BY_GTID
                && PURGED.matcher(message).find()
                && (relay.hasLostWhatIsNeededBy(this)
                        || (relay.repeatsParentsLossFor(this) && !ledger.executed.containsAll(relay.view.purged())))) {
            scheduler.count("refused for a lost file", ledger);
        } else if (message.contains("position > file size") && relay.afterShortened(ledger.realPosition()) != null) {
            scheduler.count("position behind what the relay has of a purged file", ledger);
            ledger.seed(relay.afterShortened(ledger.realPosition()));
            movedNanos = scheduler.nanoTime();
        } else if (PURGED.matcher(message).find() && fileAfterSkipped != null) {
            scheduler.count("position in a file that the relay never had", ledger);
            ledger.seed(fileAfterSkipped);
            movedNanos = scheduler.nanoTime();
        } else {
            scheduler.require(
                    false,
                    () -> relay + " refused " + ledger + ": " + message + "; it has "
                            + relay.view.segments().stream()
                                    .map(file -> file + " " + file.place())
                                    .toList() + ", and calls purged " + relay.view.purged());
        }
    }

    /**
     * It started afresh among a generation's repeated transactions, and would really have missed the rest. Or the last
     * file's Previous_gtids omits the GTID, which a relay cannot tell from a repeat that has yet to come.
     */
    private boolean mayLack(ServedName lastFile, GtidSet gtid) {
        return !ledger.executed.containsAll(gtid)
                || cluster.servers.stream()
                        .filter(server -> server.log.uuid().toString().startsWith(lastFile.uuidPrefix()))
                        .anyMatch(server -> server.log
                                .omitted(cluster.file(server.log, lastFile))
                                .containsAll(gtid));
    }

    /** It comes from another relay, and this one's parent had purged that generation before this one got to it. */
    private boolean isInGenerationLeftOut() {
        int number = ServedName.parse(ledger.realPosition().file()).generation();
        return relay.view.generations().stream()
                .anyMatch(later -> later.number() > number
                        && later.manifest().handover() != null
                        && later.number() - later.manifest().handover().skipped() <= number);
    }

    /** It was sent an unsynced tail, a power cut took that from the relay, and no source has that file any more. */
    private boolean isBeyondItsGeneration() {
        Position at = ledger.realPosition();
        ServedName name = ServedName.parse(at.file());
        Position end = relay.process == null ? null : finalEnd(relay.process.store.view(), name.generation());
        if (end == null) {
            return false;
        }
        if (name.file().equals(end.file())) {
            return at.offset() > end.offset();
        }
        // Behind a stored Rotate, the start of the next file is the generation's very end, and must be served.
        boolean behindRotate = at.offset() == Position.FIRST_OFFSET
                && cluster.servers.stream()
                        .flatMap(server -> scenario.renumbers()
                                ? Stream.of(cluster.file(server.log, name.generation(), end.file()))
                                : server.log.files().stream())
                        .anyMatch(file -> file.name().equals(end.file())
                                && file.size() == end.offset()
                                && file.events().lastEntry().getValue()[4] == EventType.ROTATE
                                && FileName.parse(name.file()).number()
                                        == FileName.parse(file.name()).number() + 1);
        return name.file().compareTo(end.file()) > 0 && !behindRotate;
    }

    /** Where the relay's copy of that generation ends; null if it may still grow. */
    private @Nullable Position finalEnd(StoreView view, int generation) {
        Generation next = view.generationAfter(generation);
        if (next != null) {
            return next.manifest().handover().previousEnd();
        }
        boolean replaced = scenario.renumbering() == Scenario.Renumbering.BY_RESTORE
                && view.current().number() == generation
                && !cluster.logOf(view.active()).files().contains(cluster.fileOf(view.active()));
        return replaced ? view.originEnd() : null;
    }
}
