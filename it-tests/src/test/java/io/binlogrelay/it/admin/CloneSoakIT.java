package io.binlogrelay.it.admin;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.wire.Login;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("soak")
class CloneSoakIT {
    @AutoClose
    final Lab lab = new Lab();

    @Test
    void aServerThatNamesTheRelayAsItsDonorShowsWhatToDoInstead() {
        Replica fresh = lab.replica("--plugin-load-add=mysql_clone.so");
        Relay relay = lab.relay(lab.source()).start();
        fresh.exec("SET GLOBAL clone_valid_donor_list = '" + relay.address() + "'");

        String clone = "CLONE INSTANCE FROM %s@'127.0.0.1':%d IDENTIFIED BY '%s' DATA DIRECTORY = '%s/copy'"
                .formatted(Login.ADMIN.user(), relay.port(), Login.ADMIN.password(), lab.folder("clone"));
        assertThatThrownBy(() -> fresh.exec(clone)).hasMessageContaining("the source or another replica as the donor");
    }
}
