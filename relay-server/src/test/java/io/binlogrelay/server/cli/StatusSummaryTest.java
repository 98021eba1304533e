package io.binlogrelay.server.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.server.config.Endpoint;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StatusSummaryTest {
    private static final Endpoint ADDRESS = new Endpoint("127.0.0.1", 9307);

    @Test
    void showsAHaltWithItsReasonUnknownLagAsUnknownAndClientTextAsText() throws IOException {
        StatusSummary summary = StatusCommand.parse("""
                {"time": "2026-03-01T12:00:00Z", "ready": true,
                 "relay": {"version": "0.1.0", "server_id": 9001, "address": "127.0.0.1:3307", "started": "2026-03-01T09:30:00Z"},
                 "syncer": {"state": "halted", "reason": "the source was reset", "since": "2026-03-01T11:59:00Z",
                            "source": "db1:3306", "lag_bytes": null, "lag_seconds": null},
                 "store": {"size_bytes": 2048, "end": {"file": "b.000002", "position": 157}, "gtid_executed": "",
                           "files": [{"name": "b.000001", "damage": "bad checksum"}, {"name": "b.000002"}]},
                 "consumers": [{"connection_id": 7, "name": "a\\nb", "user": "cdc", "server_id": 12, "state": "blocked",
                                "file": "b.000001", "position": 4, "lag_bytes": 2044, "lag_seconds": 90.5, "note": ""}],
                 "events": [{"time": "2026-03-01T11:59:00Z", "level": "error", "message": "Halted"},
                            {"time": "2026-03-01T09:30:00Z", "level": "info", "message": "Started"}]}
                """, ADDRESS);
        StringWriter text = new StringWriter();
        summary.print(new PrintWriter(text));

        assertThat(summary.isHealthy()).isFalse();
        assertThat(text).hasToString("""
                Relay      127.0.0.1:3307, server id 9001, version 0.1.0, up 2h 30m, ready
                Source     db1:3306, halted for 1m, lag unknown
                           the source was reset
                Store      2 files, 2.0 KiB, from b.000001 to b.000002:157
                Damaged    b.000001: bad checksum
                Consumers  1

                ID  CONSUMER      SERVER ID  STATE    POSITION    LAG               NOTE
                7   cdc@a\\u000Ab  12         blocked  b.000001:4  2.0 KiB / 1m 30s

                1m ago  error  Halted
                """);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "{}", "[1]", "<html></html>"})
    void saysSoWhenAnotherProgramAnswers(String document) {
        assertThatThrownBy(() -> StatusCommand.parse(document, ADDRESS)).hasMessageContaining("is not a binlog-relay");
    }
}
