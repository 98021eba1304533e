package io.binlogrelay.server.check;

import io.binlogrelay.server.status.SourceLogins;
import java.util.List;

/** Words what a running relay has found with its own login. After an edit or a refused reload, that is not the file's. */
public final class RunningLoginCheck {
    private RunningLoginCheck() {}

    public static List<CheckResult> judge(SourceLogins.Tried tried) {
        return tried.logins().stream().map(RunningLoginCheck::judge).toList();
    }

    public static CheckResult unanswered(String cause) {
        return CheckResult.warning(
                "cannot have the running relay try its own login: " + cause, "see what the status command says");
    }

    private static CheckResult judge(SourceLogins.Login login) {
        return login.obstacle() == null
                ? CheckResult.ok("the settings in force log in to %s as %s".formatted(login.address(), login.user()))
                : CheckResult.fault(
                        "the settings in force fail at %s as %s: %s"
                                .formatted(login.address(), login.user(), login.obstacle()),
                        "mend any fault of the source above, then run binlog-relay reload");
    }
}
