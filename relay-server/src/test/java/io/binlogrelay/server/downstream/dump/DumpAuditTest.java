package io.binlogrelay.server.downstream.dump;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.audit.AuditEvent;
import io.binlogrelay.server.downstream.dump.start.Refusal;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class DumpAuditTest {

    private final ModelLog log = new ModelLog(1, new Random(1)).commitAny(3);
    private final ModelMirror mirror = new ModelMirror(new FakeDisk()).follow(log);
    private final DumpRig rig = new DumpRig(mirror.store());

    DumpAuditTest() throws IOException {}

    @Test
    void aDumpByPositionHasItsRangeAcrossFilesAndItsBytes() throws IOException {
        Position start = mirror.view().end();
        mirror.follow(log.commitAny(1).rotate().commitAny(2));

        DumpRig.Client client = rig.from(start.file(), start.offset());
        client.received();
        client.channel().close();

        assertThat(only(AuditEvent.DUMP_START))
                .containsEntry("asked", start.toString())
                .containsEntry("from", start.toString());
        assertThat(client.status().sentBytes()).isPositive();
        assertThat(only(AuditEvent.DUMP_END))
                .containsEntry("account", "cdc")
                .containsEntry("from", start.toString())
                .containsEntry("to", mirror.view().end().toString())
                .containsEntry("bytes", String.valueOf(client.status().sentBytes()))
                .containsEntry("cause", "disconnected");
    }

    @Test
    void aDumpByGtidHasTheClientsSetAndTheFileThatItLeadsTo() throws IOException {
        GtidSet has = log.executed();
        mirror.follow(log.rotate().commitAny(1));

        rig.excluding(has).received();

        assertThat(only(AuditEvent.DUMP_START))
                .containsEntry("has_gtids", has.toString())
                .containsEntry("from", log.active().name() + ":4");
    }

    @Test
    void aHugeSetMakesNoHugeLine() {
        for (int servers : new int[] {100, 10_000}) {
            String set = IntStream.rangeClosed(1, servers)
                    .mapToObj(i -> new UUID(7, i) + ":1-5")
                    .collect(Collectors.joining(","));
            rig.excluding(GtidSet.parse(set)).received();
        }

        assertThat(rig.audit.lines(AuditEvent.DUMP_START))
                .hasSize(2)
                .allSatisfy(line ->
                        assertThat(line.get("has_gtids")).hasSizeLessThan(1100).endsWith("..."));
    }

    @Test
    void aRefusalBeforeTheStartIsTheOnlyLine() {
        rig.from("absent\n", 4).received();

        assertThat(rig.audit.lines()).hasSize(1);
        assertThat(only(AuditEvent.DUMP_REFUSED))
                .containsEntry("asked", "absent\n:4")
                .containsEntry("cause", "error")
                .hasEntrySatisfying("reason", reason -> assertThat(reason).contains("Could not find"));
    }

    @Test
    void theEndSaysWhy() {
        String file = log.active().name();
        rig.from(file, 4).received();
        DumpRig.Client refused = rig.excluding(GtidSet.EMPTY);
        refused.received();
        refused.session().refuse(Refusal.fatal("no more"));
        refused.received();
        rig.ask(9, new DumpRequest(0, 0, file, 4, null)).received();

        assertThat(rig.audit.lines(AuditEvent.DUMP_END))
                .map(line -> line.get("cause") + " " + line.get("reason"))
                .containsExactly("error no more", "finished null");
    }

    @Test
    void aReplacedDumpSaysSo() {
        DumpRig.Client older = rig.from(log.active().name(), 4);
        older.received();

        rig.from(log.active().name(), 4).received();
        older.received();

        assertThat(only(AuditEvent.DUMP_END)).containsEntry("cause", "replaced");
    }

    private Map<String, String> only(AuditEvent event) {
        assertThat(rig.audit.lines(event)).hasSize(1);
        return rig.audit.lines(event).get(0);
    }
}
