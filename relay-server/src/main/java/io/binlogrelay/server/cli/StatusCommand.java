package io.binlogrelay.server.cli;

import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.Endpoint;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "status",
        description = {
            "Show a running relay's source, store and slowest consumers, from its HTTP address.",
            "Exits with 1 if the relay is not streaming or its stream is silent, may be holding up commits, follows a source that is behind"
                    + " another candidate, or has a damaged file or one that it cannot delete; also if its archive"
                    + " has halted or has a gap."
        })
final class StatusCommand implements Callable<Integer> {

    @Spec
    private CommandSpec spec = CommandSpec.create();

    @Mixin
    private ConfigOption config = new ConfigOption();

    @Option(names = "--json", description = "Print /status.json as it is, with every consumer and local file.")
    private boolean json;

    @Override
    public Integer call() throws ConfigException, IOException {
        RelayContact contact = RelayContact.of(config.file());
        contact.mistakes().forEach(spec.commandLine().getErr()::println);
        Endpoint address = contact.address();
        String document = contact.status();
        StatusSummary summary = parse(document, address);
        // If this config's relay could not start because another has its port, the other's status must not pass for it.
        if (summary.relay().serverId() != contact.serverId()) {
            throw new IOException("the relay at %s has server id %d, and %s has %d; check http.address, or restart it"
                    .formatted(address, summary.relay().serverId(), config.file(), contact.serverId()));
        }
        PrintWriter out = spec.commandLine().getOut();
        if (json) {
            out.println(document.strip());
        } else {
            summary.print(out);
        }
        return summary.isHealthy() ? Exit.OK : Exit.FAULT;
    }

    static StatusSummary parse(String document, Endpoint address) throws IOException {
        return Json.fromRelay(
                document,
                address,
                StatusSummary.class,
                summary -> Stream.of(summary.relay(), summary.syncer(), summary.store()));
    }
}
