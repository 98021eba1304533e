package io.binlogrelay.server.upstream.source;

import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.client.LoginStalledException;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.StoreView;
import java.util.Map;

/**
 * What it means for the source that its commits wait for the relay. The worst case is the <em>lock-out</em>: an account
 * statement such as CREATE USER holds MySQL's account lock while it waits, and every login needs that lock. A relay
 * that is not connected then cannot log in to send the acknowledgement that would end the wait.
 */
public final class SemiSyncWait {
    private SemiSyncWait() {}

    /** Whether the source's commits may wait for this relay, going by the variables last saved. */
    public static boolean isPossible(SourceConfig config, StoreView view) {
        return config.semiSync() && (view.isEmpty() || SemiSyncObstacle.isEnabled(variables(view)));
    }

    /** For the operator, whenever the relay is not acknowledging promptly. */
    public static String notice(StoreView view) {
        return "Commits on the source may be waiting for this relay. To let them go on without it, run there: "
                + turnOff(view);
    }

    /** Whether the failure is, or looks just like, the lock-out. */
    public static boolean isLockOut(SyncFailure failure) {
        return failure.getCause() instanceof LoginStalledException;
    }

    /** On a busy server the logins that a lock-out stalls soon use up max_connections, and the rest are refused. */
    static boolean isServerFull(SyncFailure failure) {
        return failure.code() == ServerError.TOO_MANY_CONNECTIONS;
    }

    /** Names the lock-out and the way out, if a login has failed that way at a source that may use semi-sync. */
    static SyncFailure explain(SyncFailure failure, Endpoint source, SourceConfig config, StoreView view) {
        if (!config.semiSync() && !SemiSyncObstacle.isEnabled(variables(view))) {
            return failure;
        }
        String lockOut =
                ("That is the semi-sync lock-out if an account statement such as CREATE USER is waiting there for an"
                                + " acknowledgement. It ends at the semi-sync timeout, or when a session that is already open there"
                                + " runs %s; failing both, kill mysqld and start it again")
                        .formatted(turnOff(view));
        if (isServerFull(failure)) {
            String full = "Too many connections. The server may be full of logins that hang. " + lockOut;
            return SyncFailure.ofLogin(source, "", new ServerErrorException(ServerError.tooManyConnections(full)));
        }
        return isLockOut(failure)
                ? reworded(source, failure.reason() + ". The server takes connections but lets nobody in. " + lockOut)
                : failure;
    }

    /** A stalled login, in other words. */
    static SyncFailure reworded(Endpoint source, String reason) {
        return SyncFailure.ofLogin(source, "", new LoginStalledException(reason));
    }

    /** The statement that ends the waiting. */
    public static String turnOff(StoreView view) {
        return "SET GLOBAL " + SemiSyncObstacle.switchName(variables(view)) + " = OFF";
    }

    private static Map<String, String> variables(StoreView view) {
        Generation current = view.current();
        return current == null ? Map.of() : current.variables();
    }
}
