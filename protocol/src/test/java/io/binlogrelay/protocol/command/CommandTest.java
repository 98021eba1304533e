package io.binlogrelay.protocol.command;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.Captured;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.ServerErrorException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CommandTest {
    /** A real replica's commands. */
    static final String REGISTER = "15 67000000 0b7265702e6578616d706c65 00 00 6e52 00000000 00000000";

    static final String DUMP = "12 04000000 0200 67000000 62696e2e303030303031";
    static final String DUMP_GTID = "1e 0200 67000000 00000000 0400000000000000 08000000 0000000000000000";

    @Test
    void readsAndWritesARealReplicasCommands() {
        RegisterReplica register = new RegisterReplica(103, "rep.example", 21102);
        assertThat(RegisterReplica.decode(packet(REGISTER))).isEqualTo(register);
        assertThat(Captured.encoded(register::encode))
                .isEqualTo(packet(REGISTER).payload());

        Map.of(
                        DUMP,
                        new DumpRequest(2, 103, "bin.000001", 4, null),
                        DUMP_GTID,
                        new DumpRequest(2, 103, "", 4, GtidSet.EMPTY))
                .forEach((hex, request) -> {
                    assertThat(DumpRequest.decode(packet(hex))).isEqualTo(request);
                    assertThat(Captured.encoded(request::encode))
                            .isEqualTo(packet(hex).payload());
                });

        assertThat(Captured.encoded(new SemiSyncAck("bin.000005", 604)::encode))
                .isEqualTo(packet("ef 5c02000000000000 62696e2e303030303035").payload());
    }

    @Test
    void aNameOfNulsIsNoName() {
        Packet command = packet("1e 0400 67000000 03000000 000000 0400000000000000 08000000 0000000000000000");
        assertThat(DumpRequest.decode(command).file()).isEmpty();
    }

    @Test
    void aPositionIsNeverCutTo32Bits() {
        DumpRequest last = new DumpRequest(0, 0xffff_ffffL, "b.1", 0xffff_ffffL, null);
        assertThat(DumpRequest.decode(new Packet(0, Captured.encoded(last::encode))))
                .isEqualTo(last);
        assertThatThrownBy(() -> Captured.encoded(new DumpRequest(0, 1, "b.1", 1L << 32, null)::encode))
                .isInstanceOf(IllegalArgumentException.class);
    }

    @Test
    void aBadOrHugeGtidSetIsError1773() {
        for (String set : List.of("00000000", "08000000 0100000000000000", "ffffff7f")) {
            assertThatThrownBy(() -> DumpRequest.decode(packet("1e 0000 67000000 00000000 0400000000000000" + set)))
                    .isInstanceOfSatisfying(
                            ServerErrorException.class,
                            e -> assertThat(e.error().code()).isEqualTo(1773));
        }
    }

    @Test
    void stepsOverQueryAttributes() {
        assertThat(sqlOf(Captured.packet("select.query"))).startsWith("SELECT 'é' AS t");
        // A BIGINT, a NULL string and a DATE.
        Packet typed = packet("03 03 01 02 01 0800 0161 fe00 0162 0a00 0163 0700000000000000 04ea070c19 444f2031");
        assertThat(sqlOf(typed)).isEqualTo("DO 1");
    }

    private static String sqlOf(Packet query) {
        return query.fields()
                .skip(Query.sqlOffset(query, Capabilities.QUERY_ATTRIBUTES))
                .restText();
    }

    static Packet packet(String hex) {
        return new Packet(0, HexFormat.of().parseHex(hex.replace(" ", "")));
    }
}
