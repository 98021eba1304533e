package io.binlogrelay.server.upstream.source;

import static org.assertj.core.api.Assertions.assertThat;

import org.jspecify.annotations.Nullable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SemiSyncObstacleTest {
    @ParameterizedTest
    @CsvSource({
        "rpl_semi_sync_source_enabled, ON,",
        "rpl_semi_sync_master_enabled, ON,",
        "rpl_semi_sync_source_enabled, OFF, SET GLOBAL rpl_semi_sync_source_enabled = ON",
        "rpl_semi_sync_master_enabled, OFF, SET GLOBAL rpl_semi_sync_master_enabled = ON",
        "rpl_semi_sync_replica_enabled, ON, has no semi-sync plugin"
    })
    void namesTheSwitchThatTheSourceHas(String variable, String value, @Nullable String advice) {
        SemiSyncObstacle obstacle = SemiSyncObstacle.of(
                ProbedSource.mysql("db1", 1).with(variable, value).build().facts());

        if (advice == null) {
            assertThat(obstacle).isNull();
        } else {
            assertThat(obstacle.advice()).contains(advice);
        }
    }
}
