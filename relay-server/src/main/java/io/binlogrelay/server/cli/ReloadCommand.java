package io.binlogrelay.server.cli;

import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.search.Wording;
import io.binlogrelay.server.status.ReloadResult;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
        name = "reload",
        description = {
            "Have a running relay read its config file again, as SIGHUP does, and print the result.",
            "Clients stay connected, but a dump ends if its account may now stream less.",
            "Run it as the relay's user or as root. Exits with 2 if the file has a mistake, and with 1 if the relay"
                    + " refuses it for another reason; the old config then stays in force."
        })
final class ReloadCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec = CommandSpec.create();

    @Mixin
    private ConfigOption config = new ConfigOption();

    @Override
    public Integer call() throws ConfigException, IOException {
        RelayContact relay = RelayContact.of(config.file());
        ReloadResult result = Json.fromRelay(
                relay.reload(),
                relay.address(),
                ReloadResult.class,
                answer -> Stream.of(answer.outcome(), answer.notes()));
        if (result.outcome() != ReloadResult.Outcome.APPLIED) {
            PrintWriter err = spec.commandLine().getErr();
            err.println("Reload refused; the old config stays in force.");
            result.notes().forEach(cause -> err.println(Wording.printable(cause)));
            return result.outcome() == ReloadResult.Outcome.BAD_FILE ? Exit.BAD_USAGE : Exit.FAULT;
        }
        PrintWriter out = spec.commandLine().getOut();
        out.println("Reloaded " + Wording.printable(result.file()) + " and the files that it names.");
        if (!result.rows().isEmpty()) {
            Terminal.table(result.rows()).forEach(out::println);
        }
        return Exit.OK;
    }
}
