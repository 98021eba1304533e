package io.binlogrelay.it.cdc;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class MariaDbIT {
    @AutoClose
    final Lab lab = new Lab();

    @Test
    void aMariaDbSourceIsRefusedByName() {
        int port = Ports.claim();
        Path program = Program.find("mariadbd").orElse(Path.of("/usr/sbin/mariadbd"));
        assertThat(program).as("Debian's package mariadb-server-core").isExecutable();
        // Without grant tables it starts on an empty folder, and lets everybody in.
        lab.spawn(
                "mariadb",
                List.of(
                        program.toString(),
                        "--no-defaults",
                        "--user=" + System.getProperty("user.name"),
                        "--datadir=" + lab.folder("mariadb"),
                        "--socket=mariadb.sock",
                        "--bind-address=127.0.0.1",
                        "--port=" + port,
                        "--skip-grant-tables",
                        "--skip-innodb",
                        "--default-storage-engine=MyISAM",
                        "--log-bin=binlog",
                        "--server-id=1"));
        Relay relay = lab.relay(port).launch().awaitListening();

        lab.await(
                "the syncer to name the cause",
                () -> relay.status().get("Syncer_Reason").contains("MariaDB"));
        assertThat(relay.status().get("Syncer_State")).isEqualTo("halted");
        assertThat(relay.binlogNames()).isEmpty();

        Program.Result check = relay.cliWithConfig("check");
        assertThat(check.exitCode()).isOne();
        assertThat(check.out()).contains("the server is MariaDB");

        Mysql mysql = lab.source(MysqlVersion.V5_7);
        mysql.awaitReady();
        relay.exec("CHANGE REPLICATION SOURCE TO SOURCE_PORT = " + mysql.port());
        relay.awaitCaughtUp(mysql);
    }
}
