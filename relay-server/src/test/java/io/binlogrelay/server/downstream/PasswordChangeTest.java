package io.binlogrelay.server.downstream;

import static io.binlogrelay.server.downstream.ListenerRig.PASSWORD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.audit.AuditEvent;
import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.config.AccountLogin;
import io.binlogrelay.server.config.PasswordHash;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PasswordChangeTest {

    @TempDir
    static Path dataDir;

    @AutoClose
    final ListenerRig rig = new ListenerRig(dataDir);

    @Test
    void aClientFromBeforeTheChangeIsListedUntilItComesBackWithTheNewPassword() throws IOException {
        RawClient before = rig.connect();
        long id = before.logIn("user", PASSWORD);
        assertThat(listed()).isEmpty();

        reload("new", PASSWORD);
        assertThat(listed()).containsExactly(id + " true");

        before.close();
        await().until(() -> listed().equals(List.of("null true")));

        rig.connect().logIn("user", "new");
        assertThat(listed()).isEmpty();
    }

    @Test
    void bothPasswordsWorkUntilTheOldOneIsRemoved() throws IOException {
        rig.start();
        reload("new", PASSWORD);

        long old = rig.connect().logIn("user", PASSWORD);
        rig.connect().logIn("user", "new");

        assertThat(rig.audit.lines(AuditEvent.LOGIN))
                .map(line -> line.get("password"))
                .containsExactly("old", "current");
        assertThat(listed()).containsExactly(old + " true");
        assertThatThrownBy(() -> rig.connect().logIn("user", "")).hasMessageContaining("1045");

        reload("new", null);

        assertThat(listed()).containsExactly(old + " false");
        assertThatThrownBy(() -> rig.connect().logIn("user", PASSWORD)).hasMessageContaining("1045");
    }

    private void reload(String password, String oldPassword) throws IOException {
        AccountLogin login = new AccountLogin(
                "user", PasswordHash.of(password), oldPassword == null ? null : PasswordHash.of(oldPassword), null);
        rig.accounts.set(0, new Account(login, false, false, false, List.of(), null, Access.EVERYTHING));
        rig.logins.prepareReload(rig.config()).run();
    }

    private List<String> listed() {
        return rig.logins.oldPasswordUses().stream()
                .map(use -> use.connectionId() + " " + use.accepted())
                .toList();
    }
}
