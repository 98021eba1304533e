package io.binlogrelay.server.http;

import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.GoneConsumers;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Gives each consumer of one report, connected or gone, a name that tells it from others on its host. */
final class DisplayNames {
    private final Map<String, Long> uses;

    DisplayNames(List<ConsumerStatus> connected, GoneConsumers gone) {
        uses = Stream.concat(
                        connected.stream().map(consumer -> consumer.dump().client()),
                        gone.listed().stream().map(GoneConsumers.Gone::client))
                .collect(Collectors.groupingBy(client -> client.name().toString(), Collectors.counting()));
    }

    String of(ConsumerStatus consumer) {
        DumpStatus dump = consumer.dump();
        return of(
                dump.client(),
                dump.serverId() != 0
                        ? "server id " + dump.serverId()
                        : "connection " + consumer.session().connectionId());
    }

    String of(GoneConsumers.Gone gone) {
        return of(gone.client(), gone.serverId() != null ? "server id " + gone.serverId() : "uuid " + gone.uuid());
    }

    private String of(DumpStatus.Client client, String difference) {
        String name = client.name().toString();
        return uses.getOrDefault(name, 0L) > 1 ? name + " (" + difference + ")" : name;
    }
}
