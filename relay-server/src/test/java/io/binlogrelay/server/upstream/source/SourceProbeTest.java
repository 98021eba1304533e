package io.binlogrelay.server.upstream.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.login.Greeting;
import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.client.StreamListener;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.session.SessionFence;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.netty.util.concurrent.DefaultEventExecutor;
import io.netty.util.concurrent.EventExecutor;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Answers that a real server gives only at great cost, or only through a proxy. */
class SourceProbeTest {
    private final EventExecutor loop = new DefaultEventExecutor();
    private final Map<String, String> variables = new HashMap<>(Map.of(
            "log_bin", "ON",
            "server_id", "1",
            "server_uuid", ProbedSource.uuid(1).toString(),
            "version", "8.4.2"));
    private CompletableFuture<Reply> listing = rows(List.of(List.of("binlog.000001", "158")));
    private Reply answerToSet = Reply.OK;

    @AfterEach
    void stopLoop() {
        loop.shutdownGracefully(0, 1, TimeUnit.MINUTES).syncUninterruptibly();
    }

    @Test
    void doesWithoutAListOfFilesThatIsTooLong() {
        listing = CompletableFuture.failedFuture(new MalformedPacketException("the reply is over the limit"));

        assertThat(probe().files()).isEmpty();
    }

    @Test
    void goesOnIfTheSessionCannotBeReset() {
        answerToSet = new Reply.Failed(ServerError.general(1193, "Unknown system variable"));

        assertThat(probe().files()).hasSize(1);
    }

    @Test
    void advisesARestartOnlyIfLogBinIsSeenOff() {
        variables.remove("log_bin");
        assertThatThrownBy(this::probe)
                .hasMessageContaining("log_bin is missing")
                .hasMessageNotContaining("Restart");

        variables.put("log_bin", "OFF");
        assertThatThrownBy(this::probe).hasMessageContaining("Restart it with log_bin on");
    }

    private SourceFacts probe() {
        Endpoint address = new Endpoint("db1", 3306);
        SourceConfig config = ProbedSource.config(SourceConfig.OLDEST, false);
        SyncerThreads threads = new SyncerThreads(loop, Runnable::run);
        SourceDialer dialer = new SourceDialer(
                new SessionFence().admit(1),
                (endpoint, login) -> CompletableFuture.completedFuture(new ScriptedServer()),
                () -> config,
                new SourceProbe(
                        new RelayIdentity(9, new UUID(9, 9), address), config, null, threads, InstantSource.system()),
                threads);
        return CompletableFuture.supplyAsync(() -> dialer.dial(address, () -> {}), loop)
                .join()
                .join()
                .facts();
    }

    private static CompletableFuture<Reply> rows(List<List<String>> rows) {
        return CompletableFuture.completedFuture(new Reply.Rows(List.of(), rows));
    }

    private final class ScriptedServer implements SourceConnection {
        @Override
        public Greeting greeting() {
            return new Greeting("8.4.2", 1, new byte[Greeting.NONCE_BYTES], Capabilities.BASE, 45, "");
        }

        @Override
        public CompletableFuture<Reply> query(String sql) {
            return switch (sql) {
                case "SELECT UNIX_TIMESTAMP()" -> rows(List.of(List.of("0")));
                case "SHOW BINARY LOGS" -> listing;
                case "SHOW GLOBAL VARIABLES" ->
                    rows(variables.entrySet().stream()
                            .map(each -> List.of(each.getKey(), each.getValue()))
                            .toList());
                default ->
                    sql.startsWith("SET ")
                            ? CompletableFuture.completedFuture(answerToSet)
                            : rows(List.of(List.of("", "", "")));
            };
        }

        @Override
        public CompletableFuture<Reply> register(long serverId, String host, int port) {
            throw new AssertionError("a probe only asks");
        }

        @Override
        public void dump(DumpRequest request, StreamListener listener) {
            throw new AssertionError("a probe only asks");
        }

        @Override
        public void setReading(boolean reading) {}

        @Override
        public void acknowledge(String file, long offset) {}

        @Override
        public void close() {}
    }
}
