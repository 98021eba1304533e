package io.binlogrelay.it.admin;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Login;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Percona's pt-slave-find walks from a source through the relay. It says SLAVE, which MySQL 8.4 no longer takes. */
@Tag("soak")
class PtSlaveFindSoakIT {
    @AutoClose
    final Lab lab = new Lab();

    @Test
    void findsTheReplicaBehindTheRelayAndDescribesTheRelayAsItDoesTheSource() {
        Mysql source = lab.source(MysqlVersion.V8_0);
        Replica replica = lab.replica(MysqlVersion.V8_0, "--report-host=127.0.0.1");
        Relay relay = lab.relay(source).start();
        replica.followByGtid(relay.port());
        lab.await(
                "the replica to register",
                () -> relay.sql().rows("SHOW REPLICAS").size() == 1);
        relay.awaitCaughtUp(source);

        assertThat(find(source, "--report-format=hostname"))
                .containsExactly(source.address(), "+- " + relay.address(), "   +- " + replica.address());

        List<String> ofSource = summary(source);
        List<String> ofRelay = summary(relay);
        assertThat(ofRelay)
                .hasSameSizeAs(ofSource)
                .containsAll(ofSource.stream()
                        .filter(line -> line.matches("(Filters|Binary logging|Auto-increment).*"))
                        .toList())
                .contains(
                        "Server ID " + relay.serverId(),
                        "Binary logging ROW",
                        "Replication Is a slave, has 1 slaves connected, is read_only",
                        "Slave status 0 seconds behind, running, no errors",
                        "InnoDB version NO");
    }

    private static List<String> summary(Server server) {
        return find(server, "--recurse=0").stream()
                .map(line -> line.strip().replaceAll(" +", " "))
                .toList();
    }

    private static List<String> find(Server from, String option) {
        assertThat(Program.find("pt-slave-find"))
                .as("pt-slave-find, which scripts/soak installs")
                .isPresent();
        // It would otherwise look for each replica on the port of its source.
        Program.Result result = Program.run(
                "pt-slave-find",
                "--recursion-method=hosts",
                option,
                "h=127.0.0.1,P=%d,u=%s,p=%s".formatted(from.port(), Login.ADMIN.user(), Login.ADMIN.password()));
        assertThat(result.err()).isEmpty();
        return result.orFail().lines().toList();
    }
}
