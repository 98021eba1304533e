package io.binlogrelay.server.downstream.connection;

import io.binlogrelay.server.audit.ClientAudit;
import io.binlogrelay.server.audit.DumpAudit;
import io.binlogrelay.server.sql.Caller;
import io.binlogrelay.server.status.ConsumerName;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.SessionStatus;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import java.net.InetSocketAddress;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One connection as {@code SHOW PROCESSLIST} shows it and {@code KILL} finds it. Any thread may read or kill it; only
 * the channel's event loop changes it.
 */
public final class ClientConnection {
    /** The user event that carries KILL QUERY to the connection's handler. */
    public static final Object KILL_QUERY = new Object();

    private final long id;
    private final Channel channel;
    private final InetSocketAddress address;
    private volatile @Nullable String user;
    private volatile String program = "";
    private volatile boolean tls;
    private volatile @Nullable String database;
    private volatile SessionStatus.Activity activity = SessionStatus.Activity.LOGIN;
    private volatile Instant since = Instant.now();
    private volatile SessionStatus.@Nullable Registration registration;
    private volatile Dumps.@Nullable Running dump;
    private volatile @Nullable ClientAudit audit;

    ClientConnection(long id, Channel channel, InetSocketAddress address) {
        this.id = id;
        this.channel = channel;
        this.address = address;
    }

    public long id() {
        return id;
    }

    public Channel channel() {
        return channel;
    }

    public InetSocketAddress address() {
        return address;
    }

    public ConsumerName name() {
        return ConsumerName.of(address, registration);
    }

    public String program() {
        return program;
    }

    public SessionStatus.Activity activity() {
        return activity;
    }

    public Dumps.@Nullable Running dump() {
        return dump;
    }

    public void loggedIn(Caller caller, String programName) {
        audit = caller.audit();
        program = programName;
        tls = !caller.tlsVersion().isEmpty();
        user = caller.account().login().user();
        idle(caller.database());
    }

    public void idle(@Nullable String currentDatabase) {
        database = currentDatabase;
        begin(SessionStatus.Activity.IDLE);
    }

    public void begin(SessionStatus.Activity next) {
        assert channel.eventLoop().inEventLoop();
        since = Instant.now();
        activity = next;
    }

    public void registered(SessionStatus.Registration replica) {
        registration = replica;
    }

    public void dumping(Dumps.Running running) {
        dump = running;
        begin(SessionStatus.Activity.DUMP);
    }

    SessionStatus status() {
        Dumps.Running running = dump;
        DumpStatus dumpStatus = running == null ? null : running.status();
        return new SessionStatus(id, user, address, program, tls, database, activity, since, registration, dumpStatus);
    }

    /** Any thread. */
    public ChannelFuture close(DumpAudit.Ending cause) {
        ClientAudit client = audit;
        if (client != null) {
            client.willClose(cause, null);
        }
        return channel.close();
    }

    /** Always runs as a later task of the event loop, so that a client that kills itself is answered first. */
    void kill(boolean queryOnly) {
        channel.eventLoop().execute(() -> {
            if (dump != null) {
                close(DumpAudit.Ending.KILLED);
            } else if (queryOnly) {
                channel.pipeline().fireUserEventTriggered(KILL_QUERY);
            } else {
                channel.close();
            }
        });
    }

    @Override
    public String toString() {
        return "connection " + id + " from " + address.getHostString();
    }
}
