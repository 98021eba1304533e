package io.binlogrelay.server.downstream;

import static io.binlogrelay.server.downstream.ScriptedSql.echo;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.binlogrelay.protocol.command.CommandCode;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.command.RegisterReplica;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.PacketWriter;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.client.StreamListener;
import io.binlogrelay.server.config.SourceConfig.Compression;
import io.binlogrelay.server.config.SourceConfig.SslMode;
import io.binlogrelay.server.config.SourceConfig.Tls;
import io.binlogrelay.server.downstream.command.PassThrough;
import io.binlogrelay.server.sql.Outcome;
import io.binlogrelay.server.status.SessionStatus;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.OptionalInt;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(60)
class CommandLoopTest {
    private static final DumpRequest DUMP = new DumpRequest(0, 7, "binlog.000001", 4, null);

    @TempDir
    static Path dataDir;

    @AutoClose
    final ListenerRig rig = new ListenerRig(dataDir);

    @Test
    void answersEachCommand() throws IOException {
        RawClient client = rig.loggedIn();
        client.send(RawClient.query("two"));
        assertThat(client.readReplies()).containsExactly(Reply.OK, echo("two"));
        client.command(CommandCode.PROCESS_KILL, 1, 1, 0, 0);
        assertThat(client.readReplies()).containsExactly(echo("KILL 257"));
        client.command(CommandCode.STATISTICS);
        assertThat(client.read().payload()).asString().isEqualTo("Uptime: 1");
        client.command(CommandCode.SET_OPTION, 0, 0);
        assertThat(client.read().type()).isEqualTo(Packet.EOF);

        client.command(CommandCode.INIT_DB, 'd', 'b');
        client.send(RawClient.framed(0, new RegisterReplica(7, "host", 3306)::encode));
        client.command(CommandCode.RESET_CONNECTION);
        client.command(CommandCode.PING);
        for (int i = 0; i < 4; i++) {
            assertThat(client.readReplies()).containsExactly(Reply.OK);
        }
        assertThat(rig.sessions.list())
                .singleElement()
                .extracting(
                        SessionStatus::user,
                        SessionStatus::program,
                        SessionStatus::database,
                        SessionStatus::registration)
                .containsExactly("user", "raw", "db", new SessionStatus.Registration(7, "host", 3306));
        client.command(CommandCode.QUIT);
        client.assertClosed();
    }

    @ParameterizedTest
    @CsvSource({
        "'', 1047",
        "77, 1047",
        "1201, 1835",
        "15, 1835",
        "1701000000, 1243",
        "1e00000100000000000000040000000000000000000000, 1773"
    })
    void aBadCommandGetsAnErrorAndTheConnectionLives(String hex, int code) throws IOException {
        RawClient client = rig.loggedIn();
        client.command(CommandCode.STMT_CLOSE, 1, 0, 0, 0); // Never answered.
        client.send(RawClient.framed(0, out -> out.writeBytes(HexFormat.of().parseHex(hex))));
        assertThat(client.readError().code()).isEqualTo(code);
        client.send(RawClient.query("alive"));
        assertThat(client.readReplies()).containsExactly(echo("alive"));
    }

    @Test
    void aServerThatWantsToCloneTheRelayIsToldWhatToDo() throws IOException {
        RawClient client = rig.loggedIn();
        client.command(CommandCode.CLONE);
        assertThat(client.readError().message()).contains("the source or another replica as the donor");
    }

    @Test
    void anOversizedCommandIsRefusedByItsHeader() throws IOException {
        RawClient client = rig.loggedIn();
        String longest = "x".repeat((1 << 20) - 1);
        client.send(RawClient.query(longest));
        assertThat(client.readReplies()).containsExactly(echo(longest));
        client.send(Arrays.copyOf(RawClient.query(longest + "x"), 5));
        assertThat(client.readError().code()).isEqualTo(1153);
        client.assertClosed();
    }

    @Test
    void pipelinedCommandsWaitForASlowOneAndKeepTheirOrder() throws IOException {
        RawClient client = rig.loggedIn();
        ByteArrayOutputStream commands = new ByteArrayOutputStream();
        commands.write(RawClient.query("slow"));
        IntStream.range(0, 3000).forEach(i -> commands.writeBytes(RawClient.query("query " + i)));
        client.send(commands.toByteArray());
        await().until(() -> !serverSide().config().isAutoRead());
        assertThat(rig.sql.executed).hasValue(1);

        rig.sql.slowOutcome.complete(Outcome.Local.of(Reply.OK));
        assertThat(client.readReplies()).containsExactly(Reply.OK);
        for (int i = 0; i < 3000; i++) {
            assertThat(client.readReplies()).containsExactly(echo("query " + i));
        }
    }

    @Test
    void aClientThatNeverReadsIsServedNoFurtherAndThenClosed() throws IOException {
        rig.sql.writeTimeout = Duration.ofMillis(300);
        RawClient client = rig.loggedIn();
        ByteArrayOutputStream commands = new ByteArrayOutputStream();
        IntStream.range(0, 4000).forEach(i -> commands.writeBytes(RawClient.query("big")));
        client.send(commands.toByteArray());
        await().until(() -> rig.sessions.list().isEmpty());
        assertThat(rig.sql.executed).hasValueBetween(1, 1000); // What the kernel's buffers hold, of 400 MB.
    }

    @Test
    void anIdleClientIsClosedButADumpIsNot() throws IOException {
        RawClient dumping = rig.loggedIn();
        dumping.send(RawClient.framed(0, DUMP::encode));
        Channel dump = rig.dumpChannel.join();
        rig.sql.waitTimeout = Duration.ofMillis(200);
        dumping.command(CommandCode.PING);
        rig.loggedIn().assertClosed();
        assertThat(dump.isActive()).isTrue();
    }

    @Test
    void aDumpGetsItsRepeatsAndNoReplyLandsAmongItsBytes() throws IOException {
        RawClient client = rig.loggedIn();
        client.send(RawClient.framed(0, DUMP::encode));
        client.command(CommandCode.PING);
        client.send(RawClient.query("ignored"));
        client.send(RawClient.framed(0, DUMP::encode));
        await().until(() -> rig.dumpRequests.equals(List.of(DUMP, DUMP)));
        rig.dumpChannel.join().writeAndFlush(Unpooled.wrappedBuffer(RawClient.framed(1, out -> out.writeByte(42))));
        assertThat(client.read().payload()).containsExactly(42);

        rig.sessions.kill(rig.sessions.list().get(0).connectionId(), true);
        client.assertClosed();
    }

    @ParameterizedTest
    @CsvSource({"KILL QUERY", "KILL", "close"})
    void aRunningStatementHearsOfItsEnd(String end) throws IOException {
        RawClient client = rig.connect();
        long id = client.logIn("user", ListenerRig.PASSWORD);
        client.send(RawClient.query("slow"));
        await().until(() -> rig.sql.executed.get() == 1);
        assertThat(rig.sql.cancelled).hasValue(0);

        if (end.equals("close")) {
            client.close();
        } else {
            rig.sessions.kill(id, end.equals("KILL QUERY"));
        }

        await().until(() -> rig.sql.cancelled.get() == 1);
    }

    @Test
    void killQueryLeavesAnIdleConnectionAndKillEndsIt() throws IOException {
        RawClient client = rig.connect();
        long id = client.logIn("user", ListenerRig.PASSWORD);
        rig.sessions.kill(id, true);
        client.command(CommandCode.PING);
        assertThat(client.readReplies()).containsExactly(Reply.OK);
        rig.sessions.kill(id, false);
        client.assertClosed();
    }

    @ParameterizedTest
    @CsvSource({"DISABLED, NONE", "REQUIRED, NONE", "DISABLED, ZLIB", "REQUIRED, ZSTD"})
    void aDumpsBytesArriveUnchangedUnderBackPressure(SslMode mode, Compression compression) throws IOException {
        rig.start();
        SourceConnection connection = rig.connect("user", new Tls(mode, null, null, null), compression);
        assertThat(connection.query("é").join()).isEqualTo(echo("é"));
        ByteArrayOutputStream received = new ByteArrayOutputStream();
        CompletableFuture<Throwable> closed = new CompletableFuture<>();
        connection.dump(DUMP, new StreamListener() {
            @Override
            public void onBytes(ByteBuf bytes) {
                received.writeBytes(ByteBufUtil.getBytes(bytes));
                bytes.release();
                connection.setReading(false);
                CompletableFuture.runAsync(() -> connection.setReading(true));
            }

            @Override
            public void onClosed(Throwable cause) {
                closed.complete(cause);
            }
        });
        byte[] sent = new byte[3_000_000];
        new Random(1).nextBytes(sent);
        Arrays.fill(sent, 1_000_000, sent.length, (byte) 7);
        rig.dumpChannel.join().writeAndFlush(Unpooled.wrappedBuffer(sent)).addListener(ChannelFutureListener.CLOSE);
        assertThat(closed.join()).isNull();
        assertThat(received.size()).isEqualTo(sent.length);
        assertThat(Arrays.mismatch(received.toByteArray(), sent)).isEqualTo(-1);
    }

    @Test
    void passThroughOpensOnFirstNeedAndHearsOfKillResetAndClose() throws IOException {
        List<String> calls = new CopyOnWriteArrayList<>();
        rig.passThrough = client -> new HangingPassThrough(client.channel(), calls);
        RawClient client = rig.connect();
        long id = client.logIn("user", ListenerRig.PASSWORD);
        client.send(RawClient.query("forward"));
        await().until(() -> calls.contains("forward"));
        assertThat(rig.sessions.find(id).activity()).isEqualTo(SessionStatus.Activity.PASS_THROUGH);
        rig.sessions.kill(id, true);
        assertThat(client.readError().code()).isEqualTo(1317);

        client.command(CommandCode.RESET_CONNECTION);
        client.command(CommandCode.STMT_PREPARE, 'x');
        assertThat(client.readReplies()).containsExactly(Reply.OK);
        await().until(() -> calls.size() == 4);
        client.close();
        await().until(() -> calls.equals(List.of("forward", "cancel", "close", "forward", "close")));
        assertThat(rig.sql.forwardsSucceeded).hasValue(0);
    }

    private Channel serverSide() {
        return rig.sessions.connections().get(0).channel();
    }

    /** A source that answers only when its statement is killed. */
    private static final class HangingPassThrough implements PassThrough {
        private final Channel channel;
        private final List<String> calls;
        private final CompletableFuture<Boolean> answered = new CompletableFuture<>();

        HangingPassThrough(Channel channel, List<String> calls) {
            this.channel = channel;
            this.calls = calls;
        }

        @Override
        public CompletionStage<Boolean> forward(Packet command, boolean multiStatements) {
            calls.add("forward");
            return answered;
        }

        @Override
        public CompletionStage<Reply> ask(Outcome.Ask ask) {
            return new CompletableFuture<>();
        }

        @Override
        public void writabilityChanged() {}

        @Override
        public OptionalInt status() {
            return OptionalInt.empty();
        }

        @Override
        public void cancel() {
            calls.add("cancel");
            channel.writeAndFlush(
                    PacketWriter.frame(channel.alloc(), 1, ServerError.general(1317, "interrupted")::encode));
            answered.complete(false);
        }

        @Override
        public void close() {
            calls.add("close");
        }
    }
}
