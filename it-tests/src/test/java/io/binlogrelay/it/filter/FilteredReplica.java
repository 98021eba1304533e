package io.binlogrelay.it.filter;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.ReplicaStatus;
import io.binlogrelay.it.workload.TwoTeams;
import java.util.Arrays;

/** A mysqld that follows with the account {@link Streams#TEAM}. */
final class FilteredReplica {
    private FilteredReplica() {}

    static String[] login(String... more) {
        String[] all = Arrays.copyOf(more, more.length + 2);
        all[more.length] = "SOURCE_USER='" + Streams.TEAM.user() + "'";
        all[more.length + 1] = "SOURCE_PASSWORD='" + Streams.TEAM.password() + "'";
        return all;
    }

    /** It has every GTID of the source, exactly the allowed tables, and no other. */
    static void awaitExact(Replica replica, Mysql source) {
        awaitGtids(replica, source);
        assertExact(replica, source);
    }

    static void awaitGtids(Replica replica, Mysql source) {
        String wanted = source.gtidExecuted();
        replica.lab().await(replica.name() + " to apply all", () -> {
            ReplicaStatus status = replica.status();
            if (status.failed()) {
                throw replica.lab().failure(replica.name() + " has stopped: " + status.errors());
            }
            return replica.gtidExecuted().equals(wanted);
        });
    }

    static void assertExact(Mysql copy, Mysql source) {
        assertThat(copy.tables()).containsKey("`shop`.`orders`").isEqualTo(TwoTeams.shown(source));
        assertThat(copy.sql().rows("XA RECOVER")).isEmpty();
    }
}
