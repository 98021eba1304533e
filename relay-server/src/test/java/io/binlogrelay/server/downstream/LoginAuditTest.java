package io.binlogrelay.server.downstream;

import static io.binlogrelay.server.downstream.ListenerRig.PASSWORD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.binlogrelay.protocol.command.CommandCode;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.server.audit.AuditEvent;
import io.binlogrelay.server.config.SourceConfig.Compression;
import io.binlogrelay.server.config.SourceConfig.SslMode;
import io.binlogrelay.server.config.SourceConfig.Tls;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LoginAuditTest {

    /** Shared, so that one key is made for all tests. */
    @TempDir
    static Path dataDir;

    @AutoClose
    final ListenerRig rig = new ListenerRig(dataDir);

    @Test
    void aNamePutsNoAuditFieldIntoTheMainLog() {
        assertThatThrownBy(() -> rig.connect().logIn(" event=\"login\"", PASSWORD))
                .isNotNull();

        assertThat(rig.operatorLog.recent()).singleElement().asString().contains("' event=?login?'");
    }

    @Test
    void aLoginHasItsAccountAddressAndTls() throws IOException {
        RawClient plain = rig.loggedIn();
        rig.connect("admin", new Tls(SslMode.REQUIRED, null, null, null), Compression.NONE);

        assertThat(rig.audit.lines())
                .satisfiesExactly(
                        first -> assertThat(first)
                                .containsEntry("event", "login")
                                .containsEntry("account", "user")
                                .containsEntry("address", "127.0.0.1:" + plain.socket.getLocalPort())
                                .containsEntry("tls", "none")
                                .containsEntry("program", "raw"),
                        second -> assertThat(second)
                                .containsEntry("account", "admin")
                                .containsEntry("tls", "TLSv1.3"));
    }

    @Test
    void eachRefusalHasItsCauseAndNoneIsFolded() throws IOException {
        rig.accounts.add(ListenerRig.account("far", false, false, "10.0.0.0/8"));
        rig.accounts.add(ListenerRig.account("strict", false, true));
        rig.hasBinlog = false;
        for (String user : new String[] {"no\nbody", "far", "strict", "user"}) {
            assertThatThrownBy(() -> rig.connect().logIn(user, PASSWORD)).isNotNull();
        }
        for (int i = 0; i < 2; i++) {
            assertThatThrownBy(() -> rig.connect().logIn("user", "wrong")).isNotNull();
        }
        RawClient garbled = rig.connect();
        garbled.read();
        garbled.send(RawClient.framed(1, out -> out.writeByte(1)));
        garbled.readError();

        assertThat(rig.audit.lines(AuditEvent.LOGIN)).isEmpty();
        assertThat(rig.audit.lines(AuditEvent.LOGIN_REFUSED))
                .map(line -> line.get("account") + " " + line.get("cause"))
                .containsExactly(
                        "no\nbody unknown_account",
                        "far address_not_allowed",
                        "strict tls_required",
                        "user no_binlog_yet",
                        "user wrong_password",
                        "user wrong_password",
                        "null bad_handshake");
    }

    @Test
    void aClientThatIsTurnedAwayIsARefusal() throws IOException {
        rig.maxConnections = 1;
        rig.loggedIn();

        rig.connect().readError();

        assertThat(rig.audit.lines(AuditEvent.LOGIN_REFUSED))
                .singleElement()
                .satisfies(line -> assertThat(line).containsEntry("cause", "too_many_connections"));
    }

    @Test
    void aDumpRequestThatCannotBeReadIsARefusal() throws IOException {
        RawClient client = rig.loggedIn();

        client.command(CommandCode.BINLOG_DUMP_GTID, 1);
        client.readError();

        assertThat(rig.audit.lines(AuditEvent.DUMP_REFUSED))
                .singleElement()
                .satisfies(line ->
                        assertThat(line).containsEntry("account", "user").containsEntry("cause", "rejected"));
    }

    @Test
    void anUnknownCommandIsARefusalAndAChangeOfUserIsARefusedLogin() throws IOException {
        RawClient client = rig.loggedIn();
        client.command(0x11, 'r', 'o', 'o', 't', 0, 1, 'p');
        client.command(0x08);
        client.command(CommandCode.REFRESH, 0x80);
        client.command(0x7f);
        for (int i = 0; i < 4; i++) {
            client.readError();
        }

        assertThat(rig.audit.lines(AuditEvent.LOGIN_REFUSED))
                .map(line -> line.get("account") + " " + line.get("cause") + " " + line.get("new_account"))
                .containsExactly("user change_user root");
        assertThat(rig.audit.lines(AuditEvent.COMMAND_REFUSED))
                .map(line -> line.get("command") + " " + line.get("error"))
                .containsExactly("COM_SHUTDOWN 1047", "COM_REFRESH 1047", "0x7f 1047");
    }

    @Test
    void aDumpRequestThatIsTooLargeOrOverTheBudgetIsARefusal() throws IOException {
        rig.commandBytes = 1;
        RawClient tooLarge = rig.loggedIn();
        tooLarge.send(new byte[] {0, 0, (byte) 0xff, 0, CommandCode.BINLOG_DUMP});
        assertThat(tooLarge.readError().code()).isEqualTo(1153);
        RawClient overBudget = rig.loggedIn();
        overBudget.send(RawClient.framed(
                0, out -> out.writeByte(CommandCode.BINLOG_DUMP_GTID).writeZero(100_000)));
        assertThat(overBudget.readError().code()).isEqualTo(1040);

        assertThat(rig.audit.lines(AuditEvent.DUMP_REFUSED))
                .map(line -> line.get("cause"))
                .containsExactly("rejected", "rejected");
    }

    @Test
    void aLoginThatTimesOutAfterItsNameIsARefusal() throws IOException {
        rig.loginTimeout = Duration.ofSeconds(2);

        giveOnlyTheName().assertClosed();

        assertThat(refusals()).containsExactly("slow timeout");
    }

    @Test
    void aLoginThatIsDisplacedAfterItsNameIsARefusal() throws IOException {
        rig.maxConnections = 1;
        RawClient slow = giveOnlyTheName();

        await().until(() -> rig.connect().read().type() != Packet.ERR);

        slow.assertClosed();
        assertThat(refusals()).contains("slow displaced");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 100_000})
    void aDumpThatIsClosedOverABadPacketOrForMemorySaysSo(int packetBytes) throws IOException {
        rig.commandBytes = 1;
        RawClient client = rig.loggedIn();
        client.send(RawClient.framed(0, new DumpRequest(0, 7, "bin.000001", 4, null)::encode));

        client.send(RawClient.framed(
                0, out -> out.writeByte(CommandCode.BINLOG_DUMP_GTID).writeZero(packetBytes)));

        assertThat(await().until(() -> rig.audit.lines(AuditEvent.DUMP_END), lines -> !lines.isEmpty())
                        .get(0))
                .containsEntry("cause", "closed")
                .hasEntrySatisfying(
                        "reason",
                        reason -> assertThat(reason.contains("memory")).isEqualTo(packetBytes > 1));
    }

    @Test
    void aHealthCheckThatConnectsAndClosesLeavesNoLine() throws IOException {
        RawClient check = rig.connect();
        check.read();
        check.close();
        await().until(() -> rig.sessions.list().isEmpty());

        assertThat(rig.audit.lines()).isEmpty();
    }

    private RawClient giveOnlyTheName() throws IOException {
        RawClient client = rig.connect();
        client.read();
        client.sendLogin("slow", "another_plugin", new byte[0]);
        client.read();
        return client;
    }

    private List<String> refusals() {
        return rig.audit.lines(AuditEvent.LOGIN_REFUSED).stream()
                .map(line -> line.get("account") + " " + line.get("cause"))
                .toList();
    }
}
