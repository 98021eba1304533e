package io.binlogrelay.server.http;

import io.binlogrelay.server.status.ConsumerName;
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
        ConsumerName name = dump.client().name();
        if (!isShared(name)) {
            return name.toString();
        }
        return dump.serverId() != 0
                ? name.withId(dump.serverId(), null)
                : name + " (connection " + consumer.session().connectionId() + ")";
    }

    String of(GoneConsumers.Gone gone) {
        ConsumerName name = gone.client().name();
        return isShared(name) ? name.withId(gone.serverId(), gone.uuid()) : name.toString();
    }

    private boolean isShared(ConsumerName name) {
        return uses.getOrDefault(name.toString(), 0L) > 1;
    }
}
