package io.binlogrelay.server.http;

import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.GoneConsumers;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The {@link GoneConsumers} in /status.json. */
record GoneDocument(int count, int oneOffCount, long heldBytes, List<Row> consumers) {
    record Row(
            String name,
            String displayName,
            String user,
            String program,
            @Nullable Long serverId,
            @Nullable String uuid,
            String since,
            String file,
            @Nullable Long position,
            @Nullable Long lagBytes,
            GoneConsumers.@Nullable Hold held,
            String until) {}

    static GoneDocument of(GoneConsumers gone, DisplayNames names) {
        return new GoneDocument(
                gone.count(),
                gone.oneOffCount(),
                gone.heldBytes(),
                gone.listed().stream().map(each -> row(each, names)).toList());
    }

    private static Row row(GoneConsumers.Gone gone, DisplayNames names) {
        DumpStatus.Client client = gone.client();
        return new Row(
                client.name().host(),
                names.of(gone),
                client.user(),
                client.program(),
                gone.serverId(),
                gone.uuid(),
                StatusDocument.format(gone.since()),
                gone.file(),
                gone.position(),
                gone.lagBytes(),
                gone.hold(),
                StatusDocument.format(gone.until()));
    }
}
