package io.binlogrelay.server.upstream.ingest;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.packet.ServerError;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DumpErrorTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        1053 | Server shutdown in progress                                                      | TEMPORARY
        1236 | A replica with the same server_uuid/server_id as this replica has connected      | TEMPORARY
        1236 | A slave with the same server_uuid/server_id as this slave has connected          | TEMPORARY
        1236 | Could not open log file                                                          | TEMPORARY
        1236 | memory allocation failed reading log event; the first event 'b.000001' at 4      | TEMPORARY
        1236 | unknown error reading log event on the master; the first event '' at 4           | TEMPORARY
        1236 | Misconfigured master - master server_id is 0                                     | TEMPORARY
        1236 | bogus data in log event; the first event 'b.000001' at 9                         | REFUSED
        1236 | Could not find first log file name in binary log index file                      | UNKNOWN_FILE
        1236 | Cannot replicate anonymous transaction when @@GLOBAL.GTID_MODE = ON              | OTHER_GTID_MODE
        1236 | Cannot replicate GTID-transaction when @@GLOBAL.GTID_MODE = OFF                  | OTHER_GTID_MODE
        1236 | Cannot replicate because the source purged required binary logs                  | REFUSED
        1236 | Client requested source to start replication from position > file size           | REFUSED
        """)
    void tellsErrorsOfOneCodeApart(int code, String message, DumpError expected) {
        assertThat(DumpError.of(ServerError.general(code, message))).isEqualTo(expected);
    }
}
