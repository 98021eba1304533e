package io.binlogrelay.server.upstream.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.client.LoginStalledException;
import io.binlogrelay.server.status.SyncerState;
import java.io.IOException;
import java.util.List;
import javax.net.ssl.SSLException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ReadOnlyWatchTest implements ReadOnlyWatch.Listener {
    private final AskedServers servers = new AskedServers();
    private final AskedServers.Host db1 = servers.host("db1");
    private final AskedServers.Host db2 = servers.host("db2");
    private ReadOnlyWatch watch;
    private SyncerState state = SyncerState.BACKOFF;
    private int changes;

    @BeforeEach
    void watchAPrimaryAndItsStandby() throws IOException {
        db2.readOnly(true);
        watch = new ReadOnlyWatch(
                servers, servers.target(AskedServers.config("db1 db2", "repl", false)), servers.threads, this);
        watch.restart();
    }

    @Override
    public SyncerState state() {
        return state;
    }

    @Override
    public void onChange() {
        changes++;
    }

    @Test
    void aStreamThatFailsBeforeTheFirstPollDoesNotEndItsBackoff() {
        watch.streamBegan(true);
        servers.passSeconds(1);
        assertThat(changes).isZero();

        db2.readOnly(false);
        servers.passSeconds(1);
        assertThat(changes).isOne();

        watch.streamBegan(true);
        servers.passSeconds(1);
        assertThat(changes).as("a second writable server is news only once").isOne();
    }

    @Test
    void aDemotionJustAfterTheStreamBeganIsAChange() {
        state = SyncerState.STREAMING;
        watch.streamBegan(true);
        db1.readOnly(true);
        servers.passSeconds(1);

        assertThat(changes).isOne();
    }

    static List<Throwable> hiccups() {
        return List.of(
                new LoginStalledException("no login"),
                AskedServers.error(ServerError.TOO_MANY_CONNECTIONS, "Too many connections"),
                new IOException("the host name db2 does not resolve"));
    }

    @ParameterizedTest
    @MethodSource("hiccups")
    void aHiccupPausesThePollForOneProbeInterval(Throwable failure) {
        watch.streamBegan(true);
        db2.loginFailure = failure;
        servers.passSeconds(9);
        assertThat(db2.logins).isOne();

        db2.loginFailure = null;
        db2.readOnly(false);
        servers.passSeconds(2);
        assertThat(changes).isOne();
    }

    static List<Throwable> refusals() {
        return List.of(
                AskedServers.DENIED, AskedServers.AT_LIMIT, new IOException("TLS failed", new SSLException("expired")));
    }

    @ParameterizedTest
    @MethodSource("refusals")
    void aRefusalPausesItForTenMinutes(Throwable failure) {
        db2.loginFailure = failure;
        servers.passSeconds(599);
        assertThat(db2.logins).isOne();

        servers.passSeconds(2);
        assertThat(db2.logins).isEqualTo(2);
    }
}
