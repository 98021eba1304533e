package io.binlogrelay.server.cli;

import io.binlogrelay.server.check.ArchiveCheck;
import io.binlogrelay.server.check.CheckResult;
import io.binlogrelay.server.check.LocalCheck;
import io.binlogrelay.server.check.OverrideCheck;
import io.binlogrelay.server.check.PatternCheck;
import io.binlogrelay.server.check.RunningLoginCheck;
import io.binlogrelay.server.check.SourceCheck;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.http.RunningRelay;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.search.Wording;
import io.binlogrelay.server.status.SourceLogins;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.ConnectException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
        name = "check",
        description = {
            "Check the config, then each source: login, grants and settings. Try the bucket, and table patterns on the store.",
            "If the relay is running, have it try the login that it has in force.",
            "Prints what would fix each finding. Safe beside a running relay: all it writes is a probe in the bucket, which it deletes."
        })
final class CheckCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec = CommandSpec.create();

    @Mixin
    private ConfigOption config = new ConfigOption();

    private final List<CheckResult> all = new ArrayList<>();

    @Override
    public Integer call() throws ConfigException {
        RelayConfig loaded = ConfigFile.load(config.file());
        OverrideCheck override = OverrideCheck.run(loaded);
        print(
                "Config " + config.file(),
                Stream.concat(
                                LocalCheck.run(loaded, ConfigFile.secretFiles(config.file())).stream(),
                                override.results().stream())
                        .toList());
        if (loaded.source().isConfigured()) {
            try (SourceCheck check = new SourceCheck(loaded, override.inForce())) {
                for (Endpoint address : check.addresses()) {
                    print("Source " + address, check.run(address));
                }
            }
            List<CheckResult> running = tryRunningLogin(loaded);
            if (!running.isEmpty()) {
                print("Running relay", running);
            }
        }
        ArchiveConfig archive = loaded.archive();
        if (archive != null) {
            print("Archive " + archive.url(), ArchiveCheck.run(loaded, archive));
        }

        List<CheckResult> patterns = PatternCheck.run(loaded);
        if (!patterns.isEmpty()) {
            print("Store " + loaded.dataDir(), patterns);
        }
        long faults = count(CheckResult.Level.FAULT);
        out().println(Terminal.count(faults, "fault") + ", "
                + Terminal.count(count(CheckResult.Level.WARNING), "warning"));
        return faults == 0 ? Exit.OK : Exit.FAULT;
    }

    /** Empty if no relay runs with this file, or this user cannot read its note. */
    private List<CheckResult> tryRunningLogin(RelayConfig loaded) throws ConfigException {
        if (RunningRelay.find(loaded.dataDir(), config.file()).isEmpty()) {
            return List.of();
        }
        try {
            RelayContact relay = RelayContact.of(config.file());
            return RunningLoginCheck.judge(Json.fromRelay(
                    relay.tryLogins(), relay.address(), SourceLogins.Tried.class, tried -> Stream.of(tried.logins())));
        } catch (IOException e) {
            // A crash leaves the note behind, and the port closed.
            return e instanceof ConnectException ? List.of() : List.of(RunningLoginCheck.unanswered(Reason.of(e)));
        }
    }

    private void print(String heading, List<CheckResult> results) {
        out().println(heading);
        for (CheckResult result : results) {
            String level = result.level().name().toLowerCase(Locale.ROOT);
            out().printf("  %-8s %s%n", level, Wording.printable(result.text()));
            String label = "fix:";
            for (String line : result.fix().lines().toList()) {
                out().printf("           %-4s %s%n", label, Wording.printable(line));
                label = "";
            }
        }
        all.addAll(results);
    }

    private long count(CheckResult.Level level) {
        return all.stream().filter(result -> result.level() == level).count();
    }

    private PrintWriter out() {
        return spec.commandLine().getOut();
    }
}
