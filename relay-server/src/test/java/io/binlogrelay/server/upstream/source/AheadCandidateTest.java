package io.binlogrelay.server.upstream.source;

import static io.binlogrelay.server.upstream.source.ProbedSource.gtids;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The relay has transactions 1 to 5 of server 1, whose uuid also serves as the group's name. */
class AheadCandidateTest {
    @ParameterizedTest(name = "{0}")
    @CsvSource({
        "a writable candidate with writes of its own,     OFF, false, 2, 1-3, 3",
        "a writable candidate that has nothing more,      OFF, false, 1, 1-5, 0",
        "a standby with errant transactions,              ON,  false, 2, 1-3, 0",
        "a secondary with errant transactions,            ON,  true,  2, 1-3, 0",
        "a secondary of a group that has gone on,         ON,  true,  1, 1-9, 4"
    })
    void lead(String situation, String readOnly, boolean inGroup, int writer, String executed, long expected) {
        SourceFacts candidate = ProbedSource.mysql("b", 2)
                .with("read_only", readOnly)
                .executed(gtids(writer, executed))
                .build()
                .facts();
        Map<String, String> source = inGroup
                ? Map.of("group_replication_group_name", ProbedSource.uuid(1).toString())
                : Map.of();

        assertThat(AheadCandidate.lead(candidate, source, gtids(1, "1-5")).count())
                .isEqualTo(expected);
    }
}
