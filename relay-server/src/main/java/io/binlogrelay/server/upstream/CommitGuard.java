package io.binlogrelay.server.upstream;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.upstream.source.SemiSyncDemand;
import io.binlogrelay.server.upstream.source.SemiSyncWait;
import io.binlogrelay.server.upstream.source.SourceTrial.Answer;
import io.binlogrelay.storage.segment.StoreView;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Judges whether a reload would leave a server's commits waiting for acknowledgements that the relay has given so far. It
 * changes nothing.
 *
 * @param running the settings in force
 * @param stream the address that the relay streams from; null between sessions
 */
record CommitGuard(SourceConfig running, @Nullable Endpoint stream, StoreView view) {
    private static final String ANYWAY = "To do it anyway, run STOP REPLICA on the relay first";

    /**
     * Why semi_sync must stay on; null if it may go off. Between sessions any candidate may be the primary, so one that does
     * not answer is judged by the variables last saved.
     */
    @Nullable
    String againstTurningOff(List<Answer> answers) {
        for (Answer answer : answers) {
            SemiSyncDemand demand = answer.demand();
            boolean mayWait = demand != null
                    ? demand.needsThisRelay()
                    : (stream == null || stream.equals(answer.address())) && SemiSyncWait.isPossible(running, view);
            if (mayWait) {
                return "semi_sync = false could leave the commits on %s waiting for an acknowledgement. First run there: %s. %s"
                        .formatted(answer.address(), turnOff(demand), ANYWAY);
            }
        }
        return null;
    }

    /**
     * Why the source must stay among the addresses; null if it may go.
     *
     * @param staying the answers of the new addresses, one of which may lead to the same server
     */
    @Nullable
    String againstLeaving(Answer left, List<Answer> staying) {
        SemiSyncDemand demand = left.demand();
        if (demand == null
                || !demand.needsThisRelay()
                || "ON".equals(demand.variables().get("read_only"))
                || staying.stream().anyMatch(other -> uuid(other).equals(uuid(left)))) {
            return null;
        }
        return ("without %s in source.addresses, its commits would wait for an acknowledgement. First make it read-only,"
                        + " or run there: %s. %s")
                .formatted(left.address(), turnOff(demand), ANYWAY);
    }

    /** A source that does not answer is the usual reason to leave it, so that is only worth a note. */
    List<String> notesOnLeaving(Answer left) {
        return left.demand() == null && SemiSyncWait.isPossible(running, view)
                ? List.of(
                        "%s did not answer. If it still takes writes, they may wait for an acknowledgement; then run there: %s"
                                .formatted(left.address(), turnOff(null)))
                : List.of();
    }

    private String turnOff(@Nullable SemiSyncDemand demand) {
        return demand == null ? SemiSyncWait.turnOff(view) : "SET GLOBAL " + demand.variable("enabled") + " = OFF";
    }

    private static String uuid(Answer answer) {
        SemiSyncDemand demand = answer.demand();
        return demand == null ? "" : demand.variables().getOrDefault("server_uuid", "");
    }
}
