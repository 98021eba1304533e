package io.binlogrelay.server.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.RelayCore;
import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.audit.RecordedAudit;
import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.config.AccountLogin;
import io.binlogrelay.server.config.AuditFormat;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.HttpConfig;
import io.binlogrelay.server.config.PasswordHash;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.config.Secret;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.downstream.dump.DumpService;
import io.binlogrelay.server.downstream.dump.peer.DumpCaller;
import io.binlogrelay.server.simulation.Network.Session;
import io.binlogrelay.server.sql.Caller;
import io.binlogrelay.server.sql.Outcome;
import io.binlogrelay.server.sql.SqlEngine;
import io.binlogrelay.server.sql.SqlSession;
import io.binlogrelay.server.status.ConsumerName;
import io.binlogrelay.server.status.SyncerControl;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.status.SyncerStatus;
import io.binlogrelay.storage.BinlogStore;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One run of a relay, from its start to its kill: the real {@link RelayCore} on simulated threads. */
final class RelayProcess {
    static final Duration TIMEOUT = Duration.ofSeconds(2);

    private static final Duration PATIENCE = Duration.ofSeconds(10);
    private static final Credentials LOGIN = new Credentials("repl", new Secret("unused"));

    /** Nothing, a few small files, one block, and everything. */
    private static final List<Integer> CACHE_SIZES = List.of(0, 30_000, 300_000, 1 << 30);

    final RelayMachine machine;
    final RelayCore core;
    final BinlogStore store;
    final SyncerControl syncer;
    final SimulatedLoop sourceLoop;
    final Worker writer;
    final Worker repair;
    final Worker readers;
    final SimulatedLoop retentionThread;
    final SimulatedSessions sessions;
    final PatientPool patient;

    private final Scheduler scheduler;
    private final SimulatedLoop clientLoop;

    private final DumpService dumps;
    private final SqlEngine sql;
    private @Nullable SourceLink streamingDump;
    private long connections;
    private long commands;

    RelayProcess(Scheduler scheduler, Scenario scenario, Network network, RelayMachine machine) throws IOException {
        this.scheduler = scheduler;
        this.machine = machine;

        sourceLoop = new SimulatedLoop(scheduler);
        clientLoop = new SimulatedLoop(scheduler);
        writer = new Worker(scheduler, true);
        repair = new Worker(scheduler, true);
        readers = new Worker(scheduler, false);

        retentionThread = new SimulatedLoop(scheduler);
        sessions = new SimulatedSessions(scheduler);

        patient = new PatientPool(scheduler);
        core = new RelayCore(
                config(scenario),
                new RelayCore.Threads(sourceLoop, writer, repair, retentionThread, readers, readers, readers, readers),
                scheduler,
                machine.disk,
                (endpoint, login) -> SourceLink.connect(scheduler, network, this, endpoint.host()),
                sessions,
                CompletableFuture::new, // There is no config file to reload.
                0, // These files are too short to be kept open.
                machine.archive == null ? null : machine.archive.link(this));
        store = core.store();
        syncer = core.syncer();
        dumps = core.dumps();
        sql = core.sql();
        threads().forEach(scheduler::add);
        core.start();
    }

    List<Scheduler.Actor> threads() {
        return List.of(sourceLoop, clientLoop, writer, repair, retentionThread, readers, patient);
    }

    /** Whether a task that may have stood still has yet to return. */
    boolean isInsideTask() {
        return writer.isBusy() || patient.isBusy();
    }

    void startSyncer() {
        commands++;
        syncer.start();
    }

    /** Nothing that the stopped session left may wake the syncer. */
    void pauseSyncer(long nanos) {
        long mine = ++commands;
        syncer.stop();
        scheduler.after(Scheduler.SECOND / 10 + nanos, () -> {
            SyncerStatus status = syncer.status();
            scheduler.require(
                    commands != mine || machine.process != this || status.state() == SyncerState.STOPPED,
                    () -> machine + " was stopped, and is " + status.state() + ": " + status.reason());
            startSyncer();
        });
    }

    /** Runs a statement as an admin. */
    CompletableFuture<Outcome> administer(String statement) {
        SqlSession state = open(++connections, true);
        return CompletableFuture.completedFuture(statement)
                .thenComposeAsync(text -> state.execute(text.getBytes(UTF_8)), clientLoop);
    }

    void onStreamingDump(SourceLink link) {
        scheduler.require(streamingDump == null || !streamingDump.isOpen(), () -> machine + " holds two dumps at once");
        streamingDump = link;
    }

    Session accept(Connection connection) {
        long id = ++connections;
        long acceptedNanos = scheduler.nanoTime();
        SqlSession state = open(id, false);
        SimulatedChannel channel = new SimulatedChannel(connection);
        channel.pipeline().addLast(new ChannelInboundHandlerAdapter() {
            @Override
            public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                if (!(cause instanceof ClosedChannelException)) {
                    scheduler.fail(cause);
                }
            }
        });
        clientLoop.register(channel);
        return new Session() {
            /** As in the command loop, each command waits for the one before. */
            private CompletionStage<?> last = CompletableFuture.completedFuture(null);

            @Override
            public void query(String text, Consumer<Reply> answer) {
                next(last.thenComposeAsync(done -> state.execute(text.getBytes(UTF_8)), clientLoop)
                        .thenAccept(outcome -> answer.accept(
                                ((Outcome.Local) outcome).replies().get(0))));
            }

            @Override
            public void dump(DumpRequest request, String program) {
                DumpCaller client = new DumpCaller(
                        id,
                        LOGIN.user(),
                        "-",
                        ConsumerName.UNKNOWN,
                        program,
                        state::userVariable,
                        PATIENCE,
                        RecordedAudit.unread(),
                        Access.EVERYTHING);
                next(last.thenRunAsync(
                        () -> {
                            if (channel.isOpen()) {
                                sessions.add(id, acceptedNanos, channel, dumps.start(channel, client, request)::status);
                            }
                        },
                        clientLoop));
            }

            @Override
            public void onRoom() {
                channel.onRoom();
            }

            @Override
            public void onClosed() {
                clientLoop.execute(channel::close);
            }

            private void next(CompletionStage<Void> command) {
                last = command.whenComplete((done, failure) -> {
                    if (failure != null) {
                        scheduler.fail(failure);
                    }
                });
            }
        };
    }

    @Override
    public String toString() {
        return machine.host;
    }

    private SqlSession open(long id, boolean admin) {
        return sql.open(new Caller(
                id,
                new Account(
                        new AccountLogin(
                                LOGIN.user(), PasswordHash.of(LOGIN.password().reveal()), null, null),
                        admin,
                        false,
                        false,
                        List.of(),
                        LOGIN,
                        Access.EVERYTHING),
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 1),
                "",
                "",
                false,
                null,
                RecordedAudit.unread()));
    }

    private RelayConfig config(Scenario scenario) {
        Endpoint address = new Endpoint(machine.host, 3307);
        SourceConfig source = new SourceConfig(
                machine.sources.stream().map(host -> new Endpoint(host, 3306)).toList(),
                LOGIN,
                new SourceConfig.Tls(SourceConfig.SslMode.DISABLED, null, null, null),
                SourceConfig.Compression.NONE,
                scenario.semiSync(),
                SourceConfig.OLDEST,
                TIMEOUT,
                Duration.ofMillis(500),
                TIMEOUT,
                Duration.ofSeconds(1),
                Duration.ofMillis(500),
                null);
        return new RelayConfig(
                "relay",
                machine.serverId(),
                RelayMachine.DIR,
                scenario.midTransaction(),
                PATIENCE,
                scheduler.anyOf(CACHE_SIZES),
                scenario.syncBeforeServing(),
                new RelayConfig.Listen(address, 100, 10, PATIENCE, PATIENCE, null, null, null),
                new HttpConfig(address, null, null, null),
                source,
                List.of(),
                machine.retention.limits,
                new RelayConfig.PassThrough(1, 1, PATIENCE),
                AuditFormat.TEXT,
                machine.archive == null ? null : machine.archive.config());
    }
}
