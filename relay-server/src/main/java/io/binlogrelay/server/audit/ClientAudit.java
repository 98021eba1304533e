package io.binlogrelay.server.audit;

import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Writes the lines of one connection to the MySQL port. Each says who the client is. Thread-safe. */
public final class ClientAudit {

    private final AuditTrail trail;
    private final long connectionId;
    private final @Nullable String account;
    private final InetSocketAddress address;
    private final String tlsVersion;

    private volatile DumpAudit.Ending closeCause = DumpAudit.Ending.DISCONNECTED;
    private volatile @Nullable String closeReason;

    /**
     * @param account as the client gave it; null if it has given none
     * @param tlsVersion empty without TLS
     */
    public ClientAudit(
            AuditTrail trail,
            long connectionId,
            @Nullable String account,
            InetSocketAddress address,
            String tlsVersion) {
        this.trail = trail;
        this.connectionId = connectionId;
        this.account = account;
        this.address = address;
        this.tlsVersion = tlsVersion;
    }

    /** @param details adds the fields of this kind of line */
    public void record(AuditEvent event, UnaryOperator<AuditLine> details) {
        trail.record(details.apply(line(event)));
    }

    /** For a request that achieves nothing, which a client that has logged in can repeat at no cost. */
    public void recordWithinQuota(AuditEvent event, UnaryOperator<AuditLine> details) {
        trail.recordWithinQuota(Objects.requireNonNull(account), details.apply(line(event)));
    }

    private AuditLine line(AuditEvent event) {
        return new AuditLine(event)
                .with("connection", connectionId)
                .with("account", account)
                .with("address", NetUtil.toSocketAddressString(address))
                .with("tls", tlsVersion.isEmpty() ? "none" : tlsVersion);
    }

    /** Call before closing the connection from outside its dump, which would take that for the client's doing. */
    public void willClose(DumpAudit.Ending cause, @Nullable String reason) {
        closeReason = reason;
        closeCause = cause;
    }

    DumpAudit.Ending closeCause() {
        return closeCause;
    }

    @Nullable
    String closeReason() {
        return closeReason;
    }
}
