package io.binlogrelay.server.http;

import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.SessionStatus;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;

/** A consumer: a client connection that is running a dump. */
record ConsumerStatus(SessionStatus session, DumpStatus dump) {
    private static final Comparator<ConsumerStatus> SLOWEST_FIRST = Comparator.comparingDouble(ConsumerStatus::rank)
            .reversed()
            .thenComparingLong(consumer -> consumer.session().connectionId());

    /** Those that are behind, by bytes; then those whose lag is unknown; then those that have everything. */
    static List<ConsumerStatus> slowestFirst(List<SessionStatus> sessions) {
        List<ConsumerStatus> consumers = new ArrayList<>();
        for (SessionStatus session : sessions) {
            DumpStatus dump = session.dump();
            if (dump != null) {
                consumers.add(new ConsumerStatus(session, dump));
            }
        }
        consumers.sort(SLOWEST_FIRST);
        return consumers;
    }

    static ReportedLag worstLag(List<ConsumerStatus> consumers) {
        return ReportedLag.worst(consumers.stream().map(ConsumerStatus::lag).toList());
    }

    String name() {
        return dump.client().name().host();
    }

    String user() {
        return Objects.requireNonNullElse(session.user(), "");
    }

    ReportedLag lag() {
        return ReportedLag.of(dump);
    }

    private double rank() {
        Long bytes = dump.lagBytes();
        return bytes == null ? 0.5 : bytes.doubleValue();
    }
}
