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

                CONNECTION ID  CONSUMER      SERVER ID  STATE    POSITION    LAG               NOTE
                7              cdc@a\\u000Ab  12         blocked  b.000001:4  2.0 KiB / 1m 30s

                1m ago  error  Halted
                """);
    }

    @Test
    void anOutageCountsFromTheLastBytesAndNotFromTheLastRetry() throws IOException {
        assertThat(printed("\"state\": \"backoff\", \"silence_seconds\": 45.2", ""))
                .contains("Relay      shard7, 127.0.0.1:3307", "db1:3306, backoff, nothing received for 45s");
        assertThat(printed("\"state\": \"streaming\", \"silence_seconds\": 4, \"silent\": true", ""))
                .contains("db1:3306, streaming, nothing received for 4s");
        assertThat(printed("\"state\": \"connecting\"", "")).contains("connecting, nothing received for 2h 30m");
    }

    @Test
    void aSilentStreamIsAFault() throws IOException {
        assertThat(parsed("\"state\": \"streaming\"", "").isHealthy()).isTrue();
        assertThat(parsed("\"state\": \"streaming\", \"silent\": true", "").isHealthy())
                .isFalse();
    }

    @Test
    void aRestoreIsNoOutage() throws IOException {
        String archive = """
        "archive": {"url": "db1:3306", "state": "restoring", "reason": "", "since": "2026-03-01T11:35:00Z",
                    "gaps": {"ranges": []}, "damaged": {"ranges": []}},
        """;

        assertThat(printed("\"state\": \"connecting\"", archive))
                .containsPattern("Source .*, restoring for 25m")
                .doesNotContain("nothing received");
    }

    @Test
    void aGoneConsumerWithoutAServerIdIsForgottenByItsName() throws IOException {
        String gone = """
        "gone": {"count": 1, "consumers": [{"display_name": "any consumer of an earlier run", "user": "",
          "since": "2026-03-01T11:59:00Z", "file": "b.0", "until": "2026-03-02T11:59:00Z"}]},
        """;

        assertThat(printed("\"state\": \"streaming\"", gone))
                .contains("\nany consumer of an earlier run  unknown", "with its name in quotes");
    }

    @Test
    void listsWhoIsGoneAndWhatIsHeld() throws IOException {
        String gone = """
                "gone": {"count": 2, "one_off_count": 1, "held_bytes": 4096, "consumers": [
                  {"display_name": "db7", "user": "repl", "server_id": 16, "since": "2026-03-01T11:00:00.5Z", "file": "b.2",
                   "position": 157, "held": {"first_file": "b.1", "file_count": 2, "size_bytes": 2048}, "until": "2026-03-02T11:00:00Z"},
                  {"display_name": "a\\nb", "user": "cdc", "since": "2026-03-01T11:59:00Z", "file": "b.0", "until": "2026-03-02T11:59:00Z"}]},
                """;

        assertThat(printed("\"state\": \"streaming\"", gone)).contains("""
                Consumers  0, and 2 gone; 1 one-off reader lately; 4.0 KiB held for those that left

                GONE          SERVER ID  SINCE                               STOOD AT  HELD                                     UNTIL
                repl@db7      16         2026-03-01T11:00:00Z (59m 59s ago)  b.2:157   2.0 KiB in 2 files from b.1              2026-03-02T11:00:00Z
                cdc@a\\u000Ab  unknown    2026-03-01T11:59:00Z (1m ago)       b.0       nothing; its file is purged or in a gap  2026-03-02T11:59:00Z
                """);
    }

    private static String printed(String syncer, String more) throws IOException {
        StringWriter text = new StringWriter();
        parsed(syncer, more).print(new PrintWriter(text));
        return text.toString();
    }

    /** @param more further keys of the document, each with a comma after it */
    private static StatusSummary parsed(String syncer, String more) throws IOException {
        return StatusCommand.parse("""
                {"time": "2026-03-01T12:00:00Z", "ready": true, "consumers": [], "events": [], %s
                 "relay": {"name": "shard7", "address": "127.0.0.1:3307", "started": "2026-03-01T09:30:00Z"},
                 "syncer": {%s, "reason": "", "since": "2026-03-01T11:59:53Z", "source": "db1:3306"},
                 "store": {"gtid_executed": "", "files": []}}
                """.formatted(more, syncer), ADDRESS);
    }

    @Test
    void showsTheArchiveWithItsGapsAndItsReasonAsText() throws IOException {
        String gaps = """
                {"file_count": 3, "range_count": 1, "ranges": [{"first": "b.000004", "last": "b.000006", "file_count": 3}]}""";
        String damaged = """
                {"file_count": 9, "range_count": 7, "ranges": [{"first": "b.000002", "file_count": 1, "damage": "bad checksum", "lost": true}]}""";
        StringWriter text = new StringWriter();

        withArchive("retrying", gaps, damaged).print(new PrintWriter(text));

        assertThat(text.toString()).contains("""
                Store      1 file, 2.0 KiB, from b.100001 to b.100001:2048
                Archive    s3://b/p, retrying for 1m, lag 1.0 KiB / 40s
                           denied\\u001B[2J
                Archived   from b.000001 (2025-01-01T00:00:00Z) to b.100001:1024
                           99,997 files, 1.0 GiB, only in the archive
                Gap        b.000004 to b.000006 (3 files): neither on the disk nor in the archive; to be fetched again
                Damaged    b.000002: in the archive, bad checksum; the source cannot supply it again
                           and 2 later ranges; 9 files in all
                """);
    }

    @Test
    void aHaltAGapOrDamageIsAFaultAndARetryIsNot() throws IOException {
        String none = "{\"file_count\": 0}";
        String one = "{\"file_count\": 1}";

        assertThat(withArchive("retrying", none, none).isHealthy()).isTrue();
        assertThat(withArchive("halted", none, none).isHealthy()).isFalse();
        assertThat(withArchive("shipping", one, none).isHealthy()).isFalse();
        assertThat(withArchive("shipping", none, one).isHealthy()).isFalse();
    }

    private static StatusSummary withArchive(String state, String gaps, String damaged) throws IOException {
        return StatusCommand.parse("""
                {"time": "2026-03-01T12:00:00Z", "ready": true, "consumers": [], "events": [],
                 "relay": {"version": "0.1.0", "server_id": 9001, "address": "127.0.0.1:3307", "started": "2026-03-01T09:30:00Z"},
                 "syncer": {"state": "streaming", "reason": "", "since": "2026-03-01T11:59:00Z", "source": "db1:3306"},
                 "store": {"size_bytes": 2048, "end": {"file": "b.100001", "position": 2048}, "gtid_executed": "",
                           "files": [{"name": "b.100001"}]},
                 "archive": {"url": "s3://b/p", "state": "%s", "reason": "denied\\u001b[2J", "since": "2026-03-01T11:59:00Z",
                             "oldest": {"file": "b.000001", "time": "2025-01-01T00:00:00Z"},
                             "end": {"file": "b.100001", "position": 1024}, "file_count": 99997, "size_bytes": 1073741824,
                             "lag_bytes": 1024, "lag_seconds": 40, "gaps": %s, "damaged": %s}}
                """.formatted(state, gaps, damaged), ADDRESS);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "{}", "[1]", "<html></html>"})
    void saysSoWhenAnotherProgramAnswers(String document) {
        assertThatThrownBy(() -> StatusCommand.parse(document, ADDRESS)).hasMessageContaining("is not a binlog-relay");
    }
}
